mx_add_component(MxTarget Processor.cpp)
