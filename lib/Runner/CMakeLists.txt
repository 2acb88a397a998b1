mx_add_component(MxRunner Array.cpp Feeds.cpp Measure.cpp Report.cpp Session.cpp)
