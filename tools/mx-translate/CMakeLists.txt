mx_add_tool(mx-translate mx-translate.cpp)
