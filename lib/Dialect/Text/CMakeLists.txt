mx_add_component(MxTextDialect Matrix.cpp TextOps.cpp)
