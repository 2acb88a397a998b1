mx_add_component(MxLstmDialect Canonicalization.cpp LstmDialect.cpp LstmOps.cpp)
