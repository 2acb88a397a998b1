mx_add_component(MxDriver CommandLine.cpp Compiler.cpp Libraries.cpp Specialize.cpp States.cpp
                 Tool.cpp)
