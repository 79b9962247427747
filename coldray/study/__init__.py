"""A study's settings, its plan of cells and the work functions, whichever scenario it runs."""
