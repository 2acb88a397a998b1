mx_add_passes(Scheduling)
