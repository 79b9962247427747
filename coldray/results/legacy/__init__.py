"""Readers of what earlier releases stored. They change nothing on disk."""
