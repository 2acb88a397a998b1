mx_add_component(MxHostDialect Footprint.cpp HostOps.cpp OutlineLoops.cpp
                 ParallelizeLoops.cpp PlanMemory.cpp TimeKernels.cpp Work.cpp)
