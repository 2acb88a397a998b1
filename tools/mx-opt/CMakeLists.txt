mx_add_tool(mx-opt mx-opt.cpp)
