"""Checked donors and methods with fingerprints, made from a name, a file or an object, and external models."""
