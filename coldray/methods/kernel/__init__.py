"""Kernel ridge regression, and the kernels that it runs on."""
