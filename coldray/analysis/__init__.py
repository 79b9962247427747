"""The reducer: from cells to distributions, intervals and a verdict."""
