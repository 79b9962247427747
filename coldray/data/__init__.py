"""The dataset as arrays, its content encoders, and synthetic data. Nothing here knows of files."""
