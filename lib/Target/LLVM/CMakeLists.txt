mx_add_component(MxTargetLLVM Translate.cpp)
