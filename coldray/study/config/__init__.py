"""A study's settings, and the files that hold them."""
