mx_add_passes(Plugin)
