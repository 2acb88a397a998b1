mx_add_passes(Precision)
