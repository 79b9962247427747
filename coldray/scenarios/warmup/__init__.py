"""A warm-up."""
