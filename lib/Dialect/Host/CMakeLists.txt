mx_add_component(MxHostDialect HostOps.cpp OutlineLoops.cpp PlanMemory.cpp
                 TimeKernels.cpp)
