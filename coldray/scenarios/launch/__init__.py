"""A launch."""
