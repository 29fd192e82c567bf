"""Turns rows into C++: kernels, references and typed functions."""
