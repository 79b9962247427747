"""Numerical routines that several models share: solvers, Gram matrices, top k and neighbour search."""
