"""The study file, the plan of cells, and the work functions."""
