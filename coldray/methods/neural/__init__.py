"""Published neural methods and a donor, on torch. The classes import without it, and only `fit` needs it."""
