"""Solvers for A x = b."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, Unpack, cast

import numpy as np

from . import _native
from ._preconditioners import MatrixPreconditioner, block_of, contiguous
from ._sort import vector
from ._sparse import is_matrix, solvable
from ._team import ALONE, System, team_of, together
from ._types import FLOATS, LONG, Array, member_of

Method = Literal["cg", "bicgstab", "gmres", "minres", "fgmres"]
Function = Callable[[Array], Array]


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
    method: str
    preconditioner: str
    """The name of a built-in one, or "none"."""
    choice: str
    """After `solve`: what it saw in the matrix, and all that it tried."""

    def __bool__(self) -> bool:
        return self.converged


class Options(TypedDict, total=False):
    rtol: float
    atol: float
    max_iterations: int
    maxiter: int | None
    preconditioner: Any
    M: Any
    callback: Callable[[Any], object] | None
    near_nullspace: Array
    nullspace: Array
    block_size: int
    restart: int
    degree: int
    history: bool
    keep_last: bool
    comm: Any


def _result_of(found: _native.SolveResult) -> SolveResult:
    status = found.status.name
    return SolveResult(
        status == "converged",
        found.iterations,
        found.residual,
        status,
        found.message,
        found.history,
        found.method.name,
        found.preconditioner.name,
        found.choice,
    )


def _in_own_words(options: Options, restarts: bool) -> dict[str, Any]:
    """Checks the names, and translates SciPy's. Its `maxiter` counts the cycles of GMRES."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"there is no option {min(unknown)!r}; see help(kiln.Solver)")
    own: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    for theirs, ours in (("M", "preconditioner"), ("maxiter", "max_iterations")):
        if theirs in own and ours in own:
            raise TypeError(f"'{theirs}' is another name for '{ours}'; give one")
    if "M" in own:
        own["preconditioner"] = own.pop("M")
    if "maxiter" in own:
        cycle = own.get("restart", _native.SolveOptions().restart) if restarts else 1
        own["max_iterations"] = own.pop("maxiter") * cycle
    return own


def _native_options(options: dict[str, Any], rows: int, held: list[Any]) -> _native.SolveOptions:
    native = _native.SolveOptions()
    for name, value in options.items():
        if name.endswith("nullspace"):
            setattr(native, name, block_of(value, name, rows, held))
        elif name == "preconditioner" and isinstance(value, str):
            native.preconditioner = member_of(value, name, _native.Preconditioner)
        elif name not in ("preconditioner", "callback", "comm"):
            setattr(native, name, value)
    return native


def _function_of(operator: Any, name: str) -> Function:
    if hasattr(operator, "matvec"):
        return cast(Function, operator.matvec)
    if callable(operator):
        return cast(Function, operator)
    if hasattr(operator, "__matmul__"):
        return cast(Function, operator.__matmul__)
    raise TypeError(
        f"'{name}' must be a matrix, a LinearOperator or a function, not {type(operator).__name__}"
    )


class _Vectors:
    """The vectors of one solve. Those that Python's functions get are copies, in b's library."""

    def __init__(self, b: Array, x0: Array, system: System | None) -> None:
        self._like = b
        self._operation = _native.Operation(b, "b", system.device if system else None)
        self.b, self.size = vector(self._operation, b, "b", [system.type] if system else FLOATS)
        self.type, self.device = self.b.type, self._operation.device
        if system and self.size != system.rows:
            raise ValueError(f"'b' has {self.size} elements, not {system.rows}")
        self._made, self.x = self._operation.make([self.size], self.type)
        if x0 is None:
            self._operation.clear(self.x)
        else:
            self._operation.copy(self._checked(self._operation, x0, "x0"), self.x)

    def _checked(self, operation: _native.Operation, array: Array, name: str) -> _native.Range:
        taken, length = vector(operation, array, name, [self.type])
        if length != self.size:
            raise ValueError(f"'{name}' has {length} elements, not {self.size}")
        return taken

    def array_of(self, x: _native.Range) -> Array:
        operation = _native.Operation(self._like, "b", self.device)
        made, to = operation.make([self.size], self.type)
        operation.copy(x, to)
        operation.wait()
        return operation.give(made)

    def applying(
        self, function: Function, name: str
    ) -> Callable[[_native.Range, _native.Range], None]:
        def apply(x: _native.Range, y: _native.Range) -> None:
            result = function(self.array_of(x))
            if isinstance(result, np.ndarray):
                result = (
                    np.asarray(result)
                    .astype(LONG[self.type], casting="same_kind", copy=False)
                    .reshape(-1)
                )
            result = contiguous(result)
            operation = _native.Operation(result, name, self.device)
            operation.copy(self._checked(operation, result, name), y)
            operation.wait()

        return apply

    def solution(self) -> Array:
        return self._operation.finish(self._made)[0]


def _team_for(system: System | None, options: Options) -> _native.Team:
    comm = options.get("comm")
    if comm is None:
        return system.team if system else ALONE
    if system:
        raise TypeError("'comm' is only for a function; for a matrix, use kiln.mpi.SparseMatrix")
    return team_of(comm)


class Solver:
    """Keeps a method's work vectors and preconditioner, for those who solve many times.

    A is a sparse matrix, a LinearOperator or a function. The options are:

    rtol=1e-5, atol=0       It has converged once |b - A x| <= max(rtol |b|, atol).
    max_iterations=10_000   SciPy's `maxiter` does the same, but counts the cycles of GMRES.
    preconditioner or M     "jacobi", "chebyshev", "multigrid", "ilu", "block_jacobi" or "lu"; an
                            object such as `kiln.Multigrid`; a function, matrix or LinearOperator.
    callback                After each iteration it gets x; from GMRES, the relative residual.
    near_nullspace          For multigrid: vectors that A takes nearly to zero, one in each column.
    nullspace               Vectors that A takes to zero.
    block_size=0            The unknowns of one node, for multigrid and block Jacobi.
    restart=30, degree=3    The cycle of GMRES, and the products of Chebyshev's preconditioner.
    history=False           Keep the residual of each iteration.
    keep_last=False         If the iterations run out, give the last iterate rather than the best.
    comm                    If A is a function on each rank's share: mpi4py's communicator.
    """

    def __init__(self, method: Method, A: Any, **options: Unpack[Options]) -> None:
        self._A = solvable(A) if is_matrix(A) else A
        self._system: System | None = self._A._as_system() if is_matrix(self._A) else None
        self._team = _team_for(self._system, options)
        with together(self._team):
            self._method = member_of(method, "method", _native.Method)
            self._options = _in_own_words(options, method.endswith("gmres"))
            self._multiply = None if self._system else _function_of(A, "A")
            given = self._options.get("preconditioner", "none")
            self._built = given if isinstance(given, MatrixPreconditioner) else None
            is_own = not isinstance(given, str | MatrixPreconditioner)
            self._precondition = _function_of(given, "preconditioner") if is_own else None
            self._natives: dict[tuple[int, int, int], _native.Solver] = {}
            if self._system:
                self._native_for(self._system.rows, self._system.type, self._system.device)

    def __reduce__(self) -> tuple[object, ...]:
        return _restored, (self._method.name, self._A, self._options)

    def _native_for(self, size: int, number: int, device: int) -> _native.Solver:
        """A function's vectors are known only from b."""
        form = (size, number, device)
        # Ranks build a solver together, and none can tell whether the others have new sizes.
        if form not in self._natives or (self._team is not ALONE and not self._system):
            held: list[Any] = []
            options = _native_options(self._options, size, held)
            built = self._built._native if self._built else None
            is_own = self._precondition is not None
            matrix = self._system.native if self._system else None
            self._natives = {
                form: _native.Solver(
                    self._method, self._team, matrix, *form, options, built, is_own
                )
            }
        return self._natives[form]

    def solve(self, b: Array, x0: Array = None) -> tuple[Array, SolveResult]:
        """Starts from x0, or from zeros. A failed solve says so, and gives about its best x."""
        with together(self._team):
            return self._solve(b, x0)

    def _solve(self, b: Array, x0: Array) -> tuple[Array, SolveResult]:
        vectors = _Vectors(b, x0, self._system)
        multiply, precondition = (
            None if function is None else vectors.applying(function, name)
            for function, name in ((self._multiply, "A x"), (self._precondition, "M r"))
        )
        callback = self._options.get("callback")

        def report(x: _native.Range, residual: float) -> None:
            self._options["callback"](
                residual if self._method.name.endswith("gmres") else vectors.array_of(x)
            )

        native = self._native_for(vectors.size, vectors.type, vectors.device)
        with self._built._lock if self._built else nullcontext():
            found = native.solve(
                vectors.b, vectors.x, multiply, precondition, None if callback is None else report
            )
        return vectors.solution(), _result_of(found)


def _restored(method: Method, A: Any, options: Any) -> Solver:
    return Solver(method, A, **options)


def solve(
    A: Any, b: Array, x0: Array = None, **options: Unpack[Options]
) -> tuple[Array, SolveResult]:
    """Solves A x = b by whatever suits the sparse matrix A; the result's `choice` says how.

    It raises `kiln.Error` unless |b - A x| <= rtol |b|, and the same holds to 10 rtol with each row
    scaled to an absolute sum of 1. The options are those of `Solver`, but it takes no functions.
    """
    system = solvable(A, b)._as_system()
    with together(_team_for(system, options)):
        own = _in_own_words(options, restarts=False)
        if "callback" in own or not isinstance(own.get("preconditioner", ""), str):
            raise TypeError(
                "kiln.solve takes no callback, and a preconditioner only by name; "
                "call a method such as kiln.cg"
            )
        vectors = _Vectors(b, x0, system)
        held: list[Any] = []
        native = _native_options(own, vectors.size, held)
        found = _native.solve(system.native, vectors.b, vectors.x, native)
        return vectors.solution(), _result_of(found)


def _once(
    method: Method, A: Any, b: Array, x0: Array, options: Options
) -> tuple[Array, SolveResult]:
    return Solver(method, solvable(A, b) if is_matrix(A) else A, **options).solve(b, x0)


def cg(A: Any, b: Array, x0: Array = None, **options: Unpack[Options]) -> tuple[Array, SolveResult]:
    """Conjugate gradients, for a symmetric definite matrix. The options are those of `Solver`."""
    return _once("cg", A, b, x0, options)


def minres(
    A: Any, b: Array, x0: Array = None, **options: Unpack[Options]
) -> tuple[Array, SolveResult]:
    """MINRES, for a symmetric matrix. The options are those of `Solver`."""
    return _once("minres", A, b, x0, options)


def bicgstab(
    A: Any, b: Array, x0: Array = None, **options: Unpack[Options]
) -> tuple[Array, SolveResult]:
    """BiCGSTAB, for any square matrix. The options are those of `Solver`."""
    return _once("bicgstab", A, b, x0, options)


def gmres(
    A: Any, b: Array, x0: Array = None, **options: Unpack[Options]
) -> tuple[Array, SolveResult]:
    """Restarted GMRES, for any square matrix. The options are those of `Solver`."""
    return _once("gmres", A, b, x0, options)


def fgmres(
    A: Any, b: Array, x0: Array = None, **options: Unpack[Options]
) -> tuple[Array, SolveResult]:
    """Flexible GMRES, whose preconditioner may vary. The options are those of `Solver`."""
    return _once("fgmres", A, b, x0, options)
