"""Tables in, ids to indices, content encoders and synthetic data."""
