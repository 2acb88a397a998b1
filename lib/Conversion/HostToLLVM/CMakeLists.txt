mx_add_component(MxHostToLLVM HostToLLVM.cpp Patterns.cpp)
