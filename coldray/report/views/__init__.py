"""What is said of a study, whatever the format: its standings, its summary and its tables of text."""
