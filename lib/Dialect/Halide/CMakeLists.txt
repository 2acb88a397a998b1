mx_add_component(MxHalideDialect Access.cpp Chains.cpp Expressions.cpp HalideOps.cpp
                 Plan.cpp Schedule.cpp)
