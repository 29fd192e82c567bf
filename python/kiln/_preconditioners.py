"""Preconditioners as objects, for kiln's solvers and for those of SciPy and CuPy."""

import threading
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from . import _native
from ._sort import vector
from ._sparse import matrix_of, solvable
from ._team import System, together
from ._types import FLOATS, Array, member_of


def contiguous(array: Array) -> Array:
    if hasattr(array, "contiguous"):
        return array.contiguous()
    return (
        array.copy(order="C") if hasattr(array, "flags") and not array.flags.c_contiguous else array
    )


def block_of(vectors: Array, name: str, rows: int, held: list[Any]) -> _native.Vectors:
    """Of one vector, or of a block with one in each column. It lasts as long as `held`."""
    if vectors is None:
        return _native.Vectors()
    if isinstance(vectors, np.ndarray | list | tuple):
        vectors = np.asarray(vectors).astype(np.float64, casting="same_kind", copy=False)
    vectors = contiguous(vectors)
    operation = _native.Operation(vectors, name)
    taken, shape = operation.take(vectors, name, FLOATS)
    if len(shape) not in (1, 2) or shape[0] != rows:
        raise ValueError(
            f"'{name}' has the shape {shape}; give {rows} rows, with one vector in each column"
        )
    held.append(operation)
    return _native.Vectors(taken)


class MatrixPreconditioner:
    """It acts as a LinearOperator, and follows the new values of its `kiln.SparseMatrix`."""

    __array_ufunc__ = None

    def __init__(
        self, matrix: Any, build: Callable[[System], _native.Operator], options: dict[str, Any]
    ) -> None:
        self._matrix = matrix
        self._system: System = matrix._as_system()
        self._options = options
        self._revision = self._system.revision()
        with together(self._system.team):
            self._native = build(self._system)
        self._lock = threading.RLock()
        self.shape, self.dtype, self.device = (
            self._matrix.shape,
            self._matrix.dtype,
            self._matrix.device,
        )

    def __reduce__(self) -> tuple[object, ...]:
        return _restored, (type(self), self._matrix, self._options)

    def update(self) -> None:
        """Follows any new values now, as its next use would."""
        with self._lock:
            if self._revision != (now := self._system.revision()):
                self._native.update()
                self._revision = now

    def matvec(self, r: Array) -> Array:
        """About the solution of A z = r, in r's library and shape."""
        with together(self._system.team):
            return self._applied(r)

    def _applied(self, r: Array) -> Array:
        given = r.reshape(-1) if len(r.shape) == 2 and r.shape[1] == 1 else r
        if hasattr(given, "flags") and given.dtype.kind != "c":  # SciPy and CuPy pass any type.
            given = given.astype(self.dtype, copy=False)
        given = contiguous(given)
        operation = _native.Operation(given, "r", self._system.device)
        taken, length = vector(operation, given, "r", [self._system.type])
        if length != self._system.rows:
            raise ValueError(f"'r' has {length} elements, not {self._system.rows}")
        made, z = operation.make([length], self._system.type)
        with self._lock:
            self.update()
            self._native.apply(taken, z)
        return operation.finish(made)[0].reshape(r.shape)

    __matmul__ = __call__ = matvec


def _restored(kind: Any, matrix: Any, options: dict[str, Any]) -> Any:
    return kind(matrix, **options)


class Level(NamedTuple):
    rows: int
    entries: int
    ranks: int
    """That have rows of it."""
    messages: int
    """The most that one rank sends for this level in a cycle, as are the bytes."""
    bytes: int


class Multigrid(MatrixPreconditioner):
    """One V-cycle of algebraic multigrid. Print it to see its levels.

    `near_nullspace` has vectors that A takes nearly to zero in its columns, such as the motions of
    a rigid body. `block_size` is the count of adjacent unknowns of one node; with 0 it is found
    from A. `float_levels` lets the levels of a float64 matrix be float32, if that is safe.
    """

    def __init__(
        self,
        A: Any,
        *,
        near_nullspace: Array = None,
        coarsening: Literal["automatic", "classical", "aggregation", "mixed"] = "automatic",
        block_size: int = 0,
        float_levels: bool = True,
    ) -> None:
        def build(system: System) -> _native.Operator:
            held: list[Any] = []
            modes = block_of(near_nullspace, "near_nullspace", system.rows, held)
            kind = member_of(coarsening, "coarsening", _native.Coarsening)
            return _native.multigrid(system.native, modes, kind, block_size, float_levels)

        options = {
            "near_nullspace": near_nullspace,
            "coarsening": coarsening,
            "block_size": block_size,
            "float_levels": float_levels,
        }
        super().__init__(solvable(A), build, options)

    @property
    def levels(self) -> list[Level]:
        with self._lock:
            return [Level(*sizes) for sizes in self._native.levels()]

    def rebuild(self) -> None:
        """Chooses the coarse grids and the interpolation anew. New values alone keep them."""
        with self._lock:
            self._native.rebuild()

    def __repr__(self) -> str:
        with self._lock:
            return self._native.describe().rstrip()


class Ilu(MatrixPreconditioner):
    """The incomplete factorisation ILU(0). For CG and MINRES, set `is_definite`."""

    def __init__(self, A: Any, *, is_definite: bool = False) -> None:
        matrix = matrix_of(A)
        super().__init__(
            matrix, lambda _: _native.ilu(matrix, is_definite), {"is_definite": is_definite}
        )


class BlockJacobi(MatrixPreconditioner):
    """The inverses of the blocks on the diagonal, of up to 32 rows. With 0, A decides."""

    def __init__(self, A: Any, block_size: int = 0) -> None:
        matrix = matrix_of(A)
        super().__init__(
            matrix, lambda _: _native.block_jacobi(matrix, block_size), {"block_size": block_size}
        )
