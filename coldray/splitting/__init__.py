"""Strata, allocation, the split kinds, and the partition into warm, validation and test."""
