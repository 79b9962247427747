"""Tie-exact ranking metrics over lazy scores."""
