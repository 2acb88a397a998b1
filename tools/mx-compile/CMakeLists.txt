mx_add_tool(mx-compile mx-compile.cpp Tune.cpp)
