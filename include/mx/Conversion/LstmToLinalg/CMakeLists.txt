mx_add_passes(LstmToLinalg)
