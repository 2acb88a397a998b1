mx_add_component(MxMachine CostModel.cpp Processor.cpp)
