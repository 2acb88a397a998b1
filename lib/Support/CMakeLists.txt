mx_add_component(MxSupport Builders.cpp Constants.cpp Signature.cpp)
