mx_add_dialect(Dataflow dataflow)
