mx_add_component(MxPipelines Registration.cpp Stages.cpp)
