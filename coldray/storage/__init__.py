"""Folders on disk or at a URI: atomic writes, locks, and the guard against overwriting a user's file."""
