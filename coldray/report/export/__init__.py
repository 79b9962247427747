"""The files that are derived from a study's cells, and its tables for papers."""
