"""Fitted objects as plain data, and back. No pickle is involved, and only listed classes are ever built."""
