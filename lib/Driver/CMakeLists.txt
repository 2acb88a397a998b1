mx_add_component(MxDriver CommandLine.cpp Compiler.cpp Specialize.cpp States.cpp
                 Tool.cpp)
