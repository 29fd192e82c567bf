"""Expands a pattern table into kernels, typed functions, tests and benchmark cases."""
