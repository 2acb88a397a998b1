mx_add_component(MxLinalgToHalide Extents.cpp Fusion.cpp KernelBuilder.cpp
                 LinalgToHalide.cpp Member.cpp Outline.cpp)
