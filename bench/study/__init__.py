"""Fetches the matrices of the SpMV study, and turns result files into a report."""
