"""The offline pages, and what a notebook shows."""
