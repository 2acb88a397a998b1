add_subdirectory(mx-opt)
