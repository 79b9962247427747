"""From users' files and DataFrames to a dataset: formats, typed columns, guesses and the join."""
