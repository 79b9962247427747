"""The readers that make a table from a file, a folder of parts or a DataFrame."""
