"""Times kiln.solve, multigrid and sparse products beside their peers, on synthetic systems."""

import argparse
import math
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from pathlib import Path

import kiln
import numpy as np

from . import systems
from .arguments import parsed
from .clock import Clock
from .hypre import Hypre
from .products import time_products
from .ratios import Ratios, summary
from .solutions import Kiln, Run, Trial, by_pyamg, by_turns, gamg_trials, hypre_trials


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m solving", description=__doc__)
    parser.add_argument("--cpu", action="store_true", help="on one thread, and not on a GPU")
    parser.add_argument(
        "--hypre", metavar="LIBRARY", help="libHYPRE.so, built without MPI for this device"
    )
    parser.add_argument("--pyamg", action="store_true", help="also time PyAMG, on the CPU")
    parser.add_argument("--gamg", action="store_true", help="and PETSc's GAMG, through petsc4py")
    parser.add_argument(
        "--products", action="store_true", help="also time A A and the Galerkin product"
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--plot", type=Path, metavar="PNG", help="draw the residual against time")
    return parsed(parser, "1e6 4e6; on the CPU 25e4 1e6")


def compare(system: systems.System, clock: Clock, trials: list[Trial], ratios: Ratios) -> list[Run]:
    """Prints one system's line, and adds its ratios. Gives the runs to plot."""
    ours = Kiln(system, clock)
    chosen, *peers = by_turns([ours.chosen, *trials], clock.repeats)
    multigrid = ours.multigrid()
    is_scalar = system.modes is None
    # Beyond so many iterations, Jacobi's preconditioner never wins.
    jacobi = ours.jacobi(20_000 if not is_scalar else 600 if clock.xp is np else 2000)
    own = [multigrid, *([jacobi] if jacobi else [])]
    found = {
        "kiln.solve over the best of its own options": min(run.total for run in own) / chosen.total,
        "a set-up for new values over the first": multigrid.set_up / ours.new_set_up(),
    }
    if jacobi and not is_scalar:
        found["elasticity, kiln.solve over Jacobi"] = jacobi.total / chosen.total
    if peers and is_scalar:
        own.append(min(peers, key=lambda run: run.total))
        found["kiln.solve over the fastest peer"] = own[-1].total / chosen.total
        found["multigrid's solve phase over the fastest peer's"] = (
            min(run.solve for run in peers) / multigrid.solve
        )
    for name, ratio in found.items():
        ratios[name].append((ratio, system.name))
    print(
        f"{system.name}, {len(system.b):,} unknowns:",
        f"kiln.solve {1e3 * chosen.total:.1f} ms, by {chosen.name};",
        "; ".join(map(str, own)),
        flush=True,
    )
    return own


def plot(runs: dict[str, list[Run]], path: Path) -> None:
    """Each run's iterations are spread evenly over its solve phase."""
    columns = min(4, len(runs))
    rows = math.ceil(len(runs) / columns)
    figure = import_module("matplotlib.figure").Figure(
        (3.3 * columns, 2.6 * rows), layout="constrained"
    )
    for place, (title, found) in enumerate(runs.items(), 1):
        axes = figure.add_subplot(rows, columns, place, xlabel="ms", yscale="log", ylim=(1e-9, 10))
        for run in found:
            times = 1e3 * np.linspace(run.set_up, run.total, len(run.history))
            colour = {"multigrid": "C0", "Jacobi": "C2"}.get(run.name, "C1")
            axes.plot(
                [0, *times],
                [1, *run.history],
                colour,
                label=run.name,
                linestyle="-" if len(times) > 2 else "--",
            )
        axes.set_title(title, fontsize="medium")
        axes.legend(fontsize="x-small", loc="lower left")
    figure.supylabel("Relative residual")
    figure.savefig(path, dpi=90)


def main() -> None:
    arguments = _arguments()
    least, most = arguments.unknowns or ((25e4, 1e6) if arguments.cpu else (1e6, 4e6))
    print(f"Seed {arguments.seed}. Times are set-up + solve (iterations).", flush=True)
    with ProcessPoolExecutor() as pool:
        draw = partial(systems.drawn, seed=arguments.seed, least=least, most=most)
        drawn = list(pool.map(draw, arguments.systems))
    clock = Clock(np if arguments.cpu else import_module("cupy"), arguments.repeats)
    if arguments.cpu:
        kiln.set_cpu_threads(1)
    hypre = Hypre(arguments.hypre, clock.xp) if arguments.hypre else None
    ratios: Ratios = defaultdict(list)
    runs = {}
    for system in drawn:
        with ExitStack() as stack:
            trials: list[Trial] = []
            if hypre and system.modes is None:
                trials += hypre_trials(hypre, system, clock, stack)
            if arguments.pyamg:
                trials.append(partial(by_pyamg, import_module("pyamg"), system, clock))
            if arguments.gamg and system.modes is None:
                trials += gamg_trials(import_module("petsc4py.PETSc"), system, clock, stack)
            runs[f"{system.name}, {len(system.b):,}"] = compare(system, clock, trials, ratios)
        for name, times in (
            time_products(system.A, clock, hypre).items() if arguments.products else ()
        ):
            print(
                f"    {name}:",
                ", ".join(f"{who} {1e3 * seconds:.2f} ms" for who, seconds in times.items()),
            )
            ours = times.pop("kiln")
            ratios[f"{name} over the fastest peer"].append(
                (min(times.values()) / ours, system.name)
            )
    print(*summary(ratios), sep="\n")
    if arguments.plot:
        plot(runs, arguments.plot)


if __name__ == "__main__":
    main()
