mx_add_component(MxPlugin ApplyPatterns.cpp Plugin.cpp Stages.cpp)
