mx_add_passes(TensorToHost)
