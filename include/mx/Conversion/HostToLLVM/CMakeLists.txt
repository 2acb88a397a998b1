mx_add_passes(HostToLLVM)
