"""The array compiler behind `kiln.fuse`. docs/architecture.md describes its stages.

Recording: array, trace, and the rules in ufuncs, reductions, shapes and indexing.
Planning: normal, schedule, lower, operators and program.
Both stand on layout and graph; homes holds what differs between the libraries of arrays.
"""
