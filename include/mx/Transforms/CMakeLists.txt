mx_add_passes(MxTransforms)
