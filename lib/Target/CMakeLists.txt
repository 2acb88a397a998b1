mx_add_component(MxTarget Processor.cpp)
add_subdirectory(LLVM)
