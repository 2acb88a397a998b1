mx_add_passes(Streaming)
mx_tablegen(Interfaces.td Interfaces.h.inc -gen-op-interface-decls)
mx_tablegen(Interfaces.td Interfaces.cpp.inc -gen-op-interface-defs)
