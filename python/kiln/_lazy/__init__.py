"""The array compiler behind `kiln.fuse`. docs/architecture.md describes its stages.

Recording: array, methods, dispatch, recorder, and the rules in ufuncs, reductions, shapes and
indexing. Planning: normal with folds, joins and writes; then schedule, lower, operators and
program. Repeating: lesson and replay. All stand on layout and graph; homes holds what
differs between the libraries of arrays.
"""
