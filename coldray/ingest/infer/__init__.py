"""The inference of what a study leaves out: roles of columns, kinds of feature, and advice on failure."""
