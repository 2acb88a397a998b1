add_subdirectory(mx-lsp-server)
add_subdirectory(mx-opt)
