"""The time to a residual of 1e-8, with the set-up. Each side has its own matrix on the device."""

from dataclasses import dataclass
from itertools import count
from typing import Any

import kiln
import numpy as np

from .clock import Clock
from .hypre import Hypre, Settings
from .systems import System

RTOL = 1e-8
MOST_ITERATIONS = 300


@dataclass(frozen=True)
class Run:
    name: str
    set_up: float
    solve: float
    iterations: int
    history: list[float]
    """The residual after each iteration, where the solver tells it; else its two ends."""

    @property
    def total(self) -> float:
        return self.set_up + self.solve


def _is_solved(system: System, x: Any) -> bool:
    """A peer's own estimate may have drifted a little."""
    return bool(np.linalg.norm(system.b - system.A @ x) <= 2 * RTOL * np.linalg.norm(system.b))


class Kiln:
    def __init__(self, system: System, clock: Clock) -> None:
        self._system, self._clock = system, clock
        self._A = kiln.SparseMatrix(system.A, device=clock.device)
        self._b = clock.xp.asarray(system.b)
        self._modes = None if system.modes is None else clock.xp.asarray(system.modes)

    def _checked(self, outcome: tuple[Any, kiln.SolveResult]) -> kiln.SolveResult:
        x, result = outcome
        if not _is_solved(self._system, self._clock.to_host(x)):
            raise RuntimeError(f"kiln has not solved {self._system.name}: {result}")
        return result

    def chosen(self) -> Run:
        def solve(history: bool = False) -> tuple[Any, kiln.SolveResult]:
            return kiln.solve(
                self._A, self._b, rtol=RTOL, near_nullspace=self._modes, history=history
            )

        result = self._checked(solve(history=True))
        return Run(
            result.preconditioner, 0, self._clock.least(solve), result.iterations, result.history
        )

    def multigrid(self) -> Run:
        def set_up() -> kiln.Multigrid:
            return kiln.Multigrid(self._A, near_nullspace=self._modes)

        built = set_up()
        result = self._checked(kiln.cg(self._A, self._b, rtol=RTOL, M=built, history=True))
        solve = self._clock.least(lambda: kiln.cg(self._A, self._b, rtol=RTOL, M=built))
        return Run("multigrid", self._clock.least(set_up), solve, result.iterations, result.history)

    def jacobi(self, most: int) -> Run | None:
        def solve() -> tuple[Any, kiln.SolveResult]:
            return kiln.cg(
                self._A, self._b, rtol=RTOL, M="jacobi", max_iterations=most, keep_last=True
            )

        x, result = solve()
        if not result:
            return None
        self._checked((x, result))
        return Run("Jacobi", 0, self._clock.least(solve), result.iterations, [1, result.residual])

    def new_set_up(self) -> float:
        """For new values. It leaves the matrix with those."""
        built = kiln.Multigrid(self._A, near_nullspace=self._modes)
        values, factors = self._clock.xp.asarray(self._system.A.data), count(1.5)

        def with_new_values() -> float:
            self._A.replace_values(next(factors) * values)
            return self._clock.once(built.update)[0]

        return min(with_new_values() for _ in range(self._clock.repeats))


def _by_hypre(
    hypre: Hypre, matrix: Any, system: System, clock: Clock, name: str, settings: Settings
) -> Run | None:
    x = clock.xp.zeros(len(system.b))
    with (
        hypre.vector(clock.xp.array(system.b)) as b,
        hypre.vector(x) as unknowns,
        hypre.cg(settings, RTOL, MOST_ITERATIONS) as solver,
    ):
        arguments = (solver, matrix, b, unknowns)
        set_up = clock.once(lambda: hypre.call("HYPRE_ParCSRPCGSetup", *arguments))[0]
        solve = clock.once(lambda: hypre.call("HYPRE_ParCSRPCGSolve", *arguments))[0]
        run = Run(f"hypre ({name})", set_up, solve, hypre.iterations(solver), [1, RTOL])
    return run if _is_solved(system, clock.to_host(x)) else None


def by_hypre(hypre: Hypre, system: System, clock: Clock) -> list[Run]:
    """Every run that converges. A setting is repeated unless it is far behind."""
    runs: list[Run] = []
    with hypre.matrix(system.A) as matrix:
        for name, settings in hypre.settings.items():
            for repeat in range(clock.repeats):
                if (run := _by_hypre(hypre, matrix, system, clock, name, settings)) is None:
                    break
                runs.append(run)
                if repeat > 0 and run.total > 1.3 * min(other.total for other in runs):
                    break
    return runs


def by_pyamg(pyamg: Any, system: System, clock: Clock) -> list[Run]:
    def run(name: str, **options: Any) -> Run | None:
        set_up, levels = clock.once(lambda: getattr(pyamg, name)(system.A, **options))
        norms: list[float] = []
        solve, x = clock.once(
            lambda: levels.solve(
                system.b, tol=RTOL, maxiter=MOST_ITERATIONS, accel="cg", residuals=norms
            )
        )
        history = [norm / norms[0] for norm in norms]
        return (
            Run(f"PyAMG ({name})", set_up, solve, len(norms) - 1, history)
            if _is_solved(system, x)
            else None
        )

    found = (
        run("ruge_stuben_solver")
        if system.modes is None
        else run("smoothed_aggregation_solver", B=system.modes)
    )
    return [found] if found else []


def by_gamg(petsc: Any, system: System, clock: Clock) -> list[Run]:
    """PETSc's multigrid under CG. It keeps its defaults, since a threshold can fill it in."""
    A = system.A
    matrix = petsc.Mat().createAIJ(A.shape, csr=(A.indptr, A.indices, A.data))
    matrix.setOption(petsc.Mat.Option.SPD, True)
    solver = petsc.KSP().create()
    solver.setOperators(matrix)
    solver.setType("cg")
    solver.getPC().setType("gamg")
    solver.setNormType(petsc.KSP.NormType.UNPRECONDITIONED)
    solver.setTolerances(rtol=RTOL, max_it=MOST_ITERATIONS)
    x, b = matrix.createVecs()
    b.array = system.b
    set_up, solve = clock.once(solver.setUp)[0], clock.once(lambda: solver.solve(b, x))[0]
    return (
        [Run("GAMG", set_up, solve, solver.its, [1, RTOL])] if _is_solved(system, x.array) else []
    )
