"""Time to solution, and sparse products, beside hypre: `python -m solving --help` in bench/."""
