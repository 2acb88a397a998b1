mx_add_component(MxLinalgToHalide Fusion.cpp KernelBuilder.cpp
                 LinalgToHalide.cpp Member.cpp Outline.cpp)
