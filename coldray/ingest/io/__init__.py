"""From a file, a folder of parts or a DataFrame to a table: compression and file formats."""
