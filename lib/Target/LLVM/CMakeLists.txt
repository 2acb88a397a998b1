mx_add_component(MxTargetLLVM Optimize.cpp Parts.cpp Translate.cpp Weights.cpp)
