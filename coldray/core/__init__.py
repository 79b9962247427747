"""The array types that donors, methods and metrics share."""
