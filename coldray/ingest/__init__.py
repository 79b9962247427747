"""The reading of users' files and DataFrames into a dataset.

Imports point down this list: public, the modules that load and join, infer and embedding, io, table, the settings.
"""
