"""What a study leaves out, inferred from names and values: roles, kinds of feature, and advice on failure."""
