mx_add_component(MxHalideDialect Access.cpp Expressions.cpp HalideOps.cpp)
