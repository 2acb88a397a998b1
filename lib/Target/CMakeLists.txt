mx_add_component(MxTarget CostModel.cpp Processor.cpp)
add_subdirectory(Halide)
add_subdirectory(LLVM)
