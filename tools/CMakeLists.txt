add_subdirectory(mx-lsp-server)
add_subdirectory(mx-opt)
add_subdirectory(mx-translate)
