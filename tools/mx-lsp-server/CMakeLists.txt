mx_add_tool(mx-lsp-server mx-lsp-server.cpp)
