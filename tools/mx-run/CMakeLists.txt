mx_add_tool(mx-run mx-run.cpp)
