"""Fused GPU and CPU kernels, sorts, joins, hash tables, sparse matrices and solvers.

Arrays of NumPy, PyTorch, CuPy and JAX come and go without a copy. kiln's own rows, such as
`kiln.dot` and `kiln.softmax`, are attributes of this module too.
"""

from functools import cache as _cache

from . import _native
from ._fuse import Explanation, Fused, fuse
from ._hash_map import HashMap
from ._kernel import Kernel, kernel
from ._merge import (
    join,
    merge,
    merge_by_key,
    partition,
    set_difference,
    set_intersection,
    set_symmetric_difference,
    set_union,
)
from ._native import Error, gpu_count, release_memory, set_cpu_threads
from ._preconditioners import BlockJacobi, Ilu, Multigrid
from ._rows import BuiltInRow as _BuiltInRow
from ._rows import Function as _Function
from ._rows import load
from ._solve import Solver, SolveResult, bicgstab, cg, fgmres, gmres, minres, solve
from ._sort import argsort, sort, sort_by_key, top_k, unique
from ._sparse import SparseMatrix, galerkin

__version__ = _native.version()
__all__ = [
    "BlockJacobi",
    "Error",
    "Explanation",
    "Fused",
    "HashMap",
    "Ilu",
    "Kernel",
    "Multigrid",
    "SolveResult",
    "Solver",
    "SparseMatrix",
    "argsort",
    "bicgstab",
    "cg",
    "fgmres",
    "fuse",
    "galerkin",
    "gmres",
    "gpu_count",
    "join",
    "kernel",
    "load",
    "merge",
    "merge_by_key",
    "minres",
    "partition",
    "release_memory",
    "set_cpu_threads",
    "set_difference",
    "set_intersection",
    "set_symmetric_difference",
    "set_union",
    "solve",
    "sort",
    "sort_by_key",
    "top_k",
    "unique",
]


@_cache
def _row_names() -> list[str]:
    return sorted({kernel.row for kernel in _native.built_in_kernels()})


def __getattr__(name: str) -> _Function:
    if name not in _row_names():
        raise AttributeError(f"module 'kiln' has no attribute {name!r}")
    row = globals()[name] = _BuiltInRow(name)
    return row


def __dir__() -> list[str]:
    return [*{*__all__, *_row_names(), "__version__"}]
