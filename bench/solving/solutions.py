"""The time to a residual of 1e-8, with the set-up. Each side has its own matrix on the device."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import count
from typing import Any

import kiln
import numpy as np

from .clock import Clock
from .hypre import ELASTICITY_SETTINGS, Hypre, Settings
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

    def __str__(self) -> str:
        return (
            f"{self.name} {1e3 * self.set_up:.1f} + {1e3 * self.solve:.1f} ms ({self.iterations})"
        )


Trial = Callable[[], Run | None]
"""It times one run, and gives nothing if that fails."""


def _is_solved(system: System, x: Any) -> bool:
    """A peer's own estimate may have drifted a little."""
    return system.residual_of(x) <= 2 * RTOL


class Kiln:
    def __init__(self, system: System, clock: Clock) -> None:
        self._system, self._clock = system, clock
        self._A: Any = (
            kiln.SparseMatrix(system.A, device=clock.device)
            if system.comm is None
            else import_module("kiln.mpi").SparseMatrix(system.A, system.comm, device=clock.device)
        )
        self.levels: list[Any] = []
        """Of the last multigrid."""
        self._b = clock.xp.asarray(system.b)
        self._modes = None if system.modes is None else clock.xp.asarray(system.modes)

    def _checked(self, outcome: tuple[Any, kiln.SolveResult]) -> kiln.SolveResult:
        x, result = outcome
        if not _is_solved(self._system, self._clock.to_host(x)):
            raise RuntimeError(f"kiln has not solved {self._system.name}: {result}")
        return result

    def chosen(self) -> Run:
        """A trial."""
        seconds, outcome = self._clock.once(
            lambda: kiln.solve(self._A, self._b, rtol=RTOL, near_nullspace=self._modes)
        )
        result = self._checked(outcome)
        return Run(result.preconditioner, 0, seconds, result.iterations, [1, result.residual])

    def multigrid(self) -> Run:
        def set_up() -> kiln.Multigrid:
            return kiln.Multigrid(self._A, near_nullspace=self._modes)

        built = set_up()
        self.levels = built.levels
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
        hypre.vector(clock.xp.array(system.b), system.first) as b,
        hypre.vector(x, system.first) as unknowns,
        hypre.cg(settings, RTOL, MOST_ITERATIONS) as solver,
    ):
        arguments = (solver, matrix, b, unknowns)
        set_up = clock.once(lambda: hypre.call("HYPRE_ParCSRPCGSetup", *arguments))[0]
        solve = clock.once(lambda: hypre.call("HYPRE_ParCSRPCGSolve", *arguments))[0]
        run = Run(f"hypre ({name})", set_up, solve, hypre.iterations(solver), [1, RTOL])
    return run if _is_solved(system, clock.to_host(x)) else None


def hypre_trials(hypre: Hypre, system: System, clock: Clock, stack: ExitStack) -> list[Trial]:
    """One for each of its settings. They last as long as the stack."""
    matrix = stack.enter_context(hypre.matrix(system.A, system.first))
    settings = hypre.settings if system.modes is None else ELASTICITY_SETTINGS
    return [partial(_by_hypre, hypre, matrix, system, clock, *named) for named in settings.items()]


def by_pyamg(pyamg: Any, system: System, clock: Clock) -> Run | None:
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

    return (
        run("ruge_stuben_solver")
        if system.modes is None
        else run("smoothed_aggregation_solver", B=system.modes)
    )


# A threshold of strength is left out, since it can fill GAMG's levels in.
GAMG_SETTINGS: dict[str, dict[str, str]] = {
    "default": {},
    "SOR": {
        "mg_levels_ksp_type": "richardson",
        "mg_levels_pc_type": "sor",
        "mg_levels_ksp_max_it": "1",
    },
    "one sweep": {"mg_levels_ksp_max_it": "1", "mg_levels_pc_type": "pbjacobi"},
}


def _petsc_matrix(petsc: Any, system: System) -> Any:
    """With its blocks and its near null space, which PETSc wants orthonormal."""
    A, comm = system.A, system.comm or petsc.COMM_SELF
    matrix = petsc.Mat().createAIJ(
        (A.shape, A.shape), system.node_size, csr=(A.indptr, A.indices, A.data), comm=comm
    )
    matrix.setOption(petsc.Mat.Option.SPD, True)
    if system.modes is not None:
        gram = system.modes.T @ system.modes
        factor = np.linalg.cholesky(gram if system.comm is None else system.comm.allreduce(gram))
        modes = np.ascontiguousarray(np.linalg.solve(factor, system.modes.T))
        vectors = [petsc.Vec().createWithArray(mode, comm=comm).copy() for mode in modes]
        matrix.setNearNullSpace(petsc.NullSpace().create(vectors=vectors, comm=comm))
    return matrix


def _by_gamg(petsc: Any, matrix: Any, system: System, clock: Clock, name: str) -> Run | None:
    solver = petsc.KSP().create(matrix.comm)
    solver.setOptionsPrefix(prefix := name.replace(" ", "") + "_")
    for key, value in GAMG_SETTINGS[name].items():
        petsc.Options()[prefix + key] = value
    solver.setOperators(matrix)
    solver.setType("cg")
    solver.getPC().setType("gamg")
    solver.setNormType(petsc.KSP.NormType.UNPRECONDITIONED)
    solver.setTolerances(rtol=RTOL, max_it=MOST_ITERATIONS)
    solver.setFromOptions()
    x, b = matrix.createVecs()
    b.array = system.b
    set_up, solve = clock.once(solver.setUp)[0], clock.once(lambda: solver.solve(b, x))[0]
    run = Run(f"GAMG ({name})", set_up, solve, solver.its, [1, RTOL])
    solver.destroy()
    return run if _is_solved(system, x.array) else None


def gamg_trials(petsc: Any, system: System, clock: Clock, stack: ExitStack) -> list[Trial]:
    """PETSc's multigrid under CG, with each of its settings."""
    matrix = _petsc_matrix(petsc, system)
    stack.callback(matrix.destroy)
    return [partial(_by_gamg, petsc, matrix, system, clock, name) for name in GAMG_SETTINGS]


def by_turns(trials: list[Trial], rounds: int) -> list[Run]:
    """The fastest run of each trial that converges, in their order.

    They take turns, so that a busy spell of the machine slows them all. The first is kiln's. Any
    other is dropped once it is far behind the fastest of those others.
    """
    best: dict[int, Run] = {}
    left = list(range(len(trials)))
    for done in range(1, rounds + 1):
        for k in left:
            if (run := trials[k]()) and (k not in best or run.total < best[k].total):
                best[k] = run
        least = min((run.total for k, run in best.items() if k > 0), default=0.0)
        # A first run may pay for loading code.
        slowest = 1.3 * least if done > 1 else 1.5 * least + 1
        left = [k for k in left if k in best and (k == 0 or best[k].total <= slowest)]
    return [best[k] for k in sorted(best)]
