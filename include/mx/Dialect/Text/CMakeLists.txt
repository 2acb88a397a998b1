mx_add_dialect(Text text)
