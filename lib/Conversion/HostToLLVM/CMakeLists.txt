mx_add_component(MxHostToLLVM Calls.cpp HostToLLVM.cpp Launcher.cpp
                 Patterns.cpp Piece.cpp Threads.cpp)
