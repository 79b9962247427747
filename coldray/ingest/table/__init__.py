"""A table of any format: its cells as ids, text, numbers, times and features, and its shapes."""
