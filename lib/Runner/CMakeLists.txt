mx_add_component(MxRunner Array.cpp Feeds.cpp Measure.cpp Report.cpp Samples.cpp
                 Session.cpp Streaming.cpp)
target_link_libraries(Mx PRIVATE MxAsync)
