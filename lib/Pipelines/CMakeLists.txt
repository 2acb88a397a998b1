mx_add_component(MxPipelines Host.cpp Registration.cpp Stages.cpp)
