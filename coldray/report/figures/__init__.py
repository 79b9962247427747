"""The figures. Only this package and a scenario's `figures` import matplotlib."""
