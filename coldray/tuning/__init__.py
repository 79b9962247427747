"""Wrappers that choose a donor's or a method's parameters, and the features' weights."""
