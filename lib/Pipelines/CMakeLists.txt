mx_add_component(MxPipelines Host.cpp Kernels.cpp Registration.cpp)
