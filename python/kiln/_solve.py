"""Krylov solvers for A x = b."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, Unpack

from . import _native
from ._sort import vector
from ._sparse import SparseMatrix
from ._types import Array, position_of

METHODS = ("cg", "bicgstab", "gmres")
PRECONDITIONERS = (None, "jacobi", "chebyshev")
STATUSES = (
    "converged",
    "max_iterations",
    "stagnated",
    "breakdown",
    "indefinite",
    "not_finite",
    "zero_diagonal",
    "unsymmetric",
)
Preconditioner = Literal["jacobi", "chebyshev"] | None


@dataclass(frozen=True)
class SolveResult:
    converged: bool
    iterations: int
    residual: float
    """The true one, relative to b."""
    status: str
    message: str
    """The status in words, with what to try."""
    history: list[float] = field(repr=False)

    def __bool__(self) -> bool:
        return self.converged


class Options(TypedDict, total=False):
    rtol: float
    max_iterations: int
    preconditioner: Preconditioner
    restart: int
    degree: int
    history: bool
    keep_last: bool


class Solver:
    """Keeps a method's work vectors, for those who solve many times with one matrix."""

    def __init__(
        self,
        method: Literal["cg", "bicgstab", "gmres"],
        A: SparseMatrix,
        *,
        rtol: float = 1e-5,
        max_iterations: int = 10_000,
        preconditioner: Preconditioner = None,
        restart: int = 30,
        degree: int = 3,
        history: bool = False,
        keep_last: bool = False,
    ) -> None:
        if not isinstance(A, SparseMatrix):
            raise TypeError(f"'A' must be a kiln.SparseMatrix, not {type(A).__name__}")
        self._matrix = A
        kind = position_of(preconditioner, "preconditioner", PRECONDITIONERS)
        self._method = position_of(method, "method", METHODS)
        self._options = (rtol, max_iterations, kind, restart, degree, history, keep_last)
        self._native = _native.Solver(self._method, A, *self._options)

    def __getstate__(self) -> tuple[int, SparseMatrix, tuple[Any, ...]]:
        return self._method, self._matrix, self._options

    def __setstate__(self, state: tuple[int, SparseMatrix, tuple[Any, ...]]) -> None:
        self._method, self._matrix, self._options = state
        self._native = _native.Solver(self._method, self._matrix, *self._options)

    def solve(self, b: Array, x0: Array = None) -> tuple[Array, SolveResult]:
        """Starts from x0, or from zeros. A failed solve says so, and gives about its best x."""
        matrix = self._matrix
        operation = _native.Operation(b, "b", matrix._device)

        def checked(array: Array, name: str) -> _native.Range:
            taken, length = vector(operation, array, name, [matrix._type])
            if length != matrix.shape[0]:
                raise ValueError(f"'{name}' has {length} elements, not {matrix.shape[0]}")
            return taken

        right_side = checked(b, "b")
        made, x = operation.make([matrix.shape[0]], matrix._type)
        if x0 is None:
            operation.clear(x)
        else:
            operation.copy(checked(x0, "x0"), x)
        iterations, residual, status, message, history = self._native.solve(right_side, x)
        result = SolveResult(status == 0, iterations, residual, STATUSES[status], message, history)
        return operation.finish(made)[0], result


def cg(
    A: SparseMatrix, b: Array, x0: Array = None, **options: Unpack[Options]
) -> tuple[Array, SolveResult]:
    """Conjugate gradients, for a symmetric definite matrix. The options are those of `Solver`."""
    return Solver("cg", A, **options).solve(b, x0)


def bicgstab(
    A: SparseMatrix, b: Array, x0: Array = None, **options: Unpack[Options]
) -> tuple[Array, SolveResult]:
    """BiCGSTAB, for any square matrix. The options are those of `Solver`."""
    return Solver("bicgstab", A, **options).solve(b, x0)


def gmres(
    A: SparseMatrix, b: Array, x0: Array = None, **options: Unpack[Options]
) -> tuple[Array, SolveResult]:
    """Restarted GMRES, for any square matrix. The options are those of `Solver`."""
    return Solver("gmres", A, **options).solve(b, x0)
