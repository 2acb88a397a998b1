mx_add_dialect(Host host)
mx_tablegen(HostOps.td HostTypes.h.inc -gen-typedef-decls)
mx_tablegen(HostOps.td HostTypes.cpp.inc -gen-typedef-defs)
mx_add_passes(Host)
