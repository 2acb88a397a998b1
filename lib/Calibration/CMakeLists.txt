mx_add_component(MxCalibration Probe.cpp Search.cpp Stopwatch.cpp Trial.cpp)
