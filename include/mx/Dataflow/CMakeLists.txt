mx_add_passes(Dataflow)
