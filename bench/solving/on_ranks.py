"""Times kiln.solve on the ranks of MPI beside hypre and GAMG, on synthetic systems."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from importlib import import_module
from typing import Any

import kiln
import numpy as np

from . import model, systems
from .arguments import parsed
from .clock import Clock
from .hypre import Hypre
from .ratios import Ratios, summary
from .solutions import Kiln, Run, Trial, by_turns, gamg_trials, hypre_trials


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="mpirun python -m solving.on_ranks", description=__doc__)
    parser.add_argument("--gpu", action="store_true", help="and not one thread for each rank")
    parser.add_argument("--shuffle", action="store_true", help="put the rows in a random order")
    parser.add_argument("--hypre", metavar="LIBRARY", help="libHYPRE.so, built with this MPI")
    parser.add_argument("--gamg", action="store_true", help="also time GAMG, through petsc4py")
    parser.add_argument("--alone", action="store_true", help="and kiln without MPI, on rank 0")
    parser.add_argument("--model", action="store_true", help="model an iteration on GPUs")
    parser.add_argument("--repeats", type=int, default=4)
    return parsed(parser, "250,000 and 500,000 for each rank")


def _contest(
    arguments: argparse.Namespace, ours: Kiln, share: systems.System, clock: Clock
) -> list[Run]:
    """The fastest run of kiln.solve, and that of each peer."""
    with ExitStack() as stack:
        trials: list[Trial] = [ours.chosen]
        if arguments.hypre:
            trials += hypre_trials(
                Hypre(arguments.hypre, clock.xp, share.comm), share, clock, stack
            )
        if arguments.gamg:
            trials += gamg_trials(import_module("petsc4py.PETSc"), share, clock, stack)
        chosen, *others = by_turns(trials, clock.repeats)
    fastest = {run.name.split()[0]: run for run in sorted(others, key=lambda run: -run.total)}
    return [chosen, *reversed(fastest.values())]


def _drawn(arguments: argparse.Namespace, comm: Any) -> Iterator[systems.System | None]:
    """Each system on rank 0, and None on the other ranks. They all share the work of drawing."""
    sizes = arguments.unknowns or (25e4 * comm.size, 5e5 * comm.size)
    for start in range(0, len(arguments.systems), comm.size):
        names = arguments.systems[start : start + comm.size]
        own = None
        if comm.rank < len(names):
            own = systems.drawn(names[comm.rank], arguments.seed, *sizes)
            own = own.shuffled(arguments.seed) if arguments.shuffle else own
        yield own if comm.rank == 0 else None
        for owner in range(1, len(names)):
            if comm.rank == owner:
                comm.send(own, 0)
            yield comm.recv(source=owner) if comm.rank == 0 else None


def _compare(
    arguments: argparse.Namespace, whole: systems.System | None, clock: Clock
) -> tuple[list[str], dict[str, float]]:
    """What to print of one system, and its ratios. Only rank 0's are whole."""
    comm = clock.comm
    share = replace(comm.scatter(whole and whole.shares(comm.size)), comm=comm)
    ours = Kiln(share, clock)
    chosen, *peers = _contest(arguments, ours, share, clock)
    multigrid = ours.multigrid()
    found = {}
    if peers:
        found["kiln.solve over the faster peer"] = min(run.total for run in peers) / chosen.total
    if whole and arguments.alone:
        alone = Kiln(whole, replace(clock, comm=None))
        one = alone.multigrid()
        found["kiln.solve over one process"] = (
            by_turns([alone.chosen], clock.repeats)[0].total / chosen.total
        )
        found["multigrid's iterations in one process over those here"] = (
            one.iterations / multigrid.iterations
        )
        peers.append(replace(one, name="in one process"))
    head = f"{share.name}, {share.A.shape[1]:,} unknowns: "
    head += f"kiln.solve {1e3 * chosen.total:.1f} ms, by {chosen.name}"
    lines = ["; ".join([head, *map(str, [multigrid, *peers])])]
    if arguments.model:
        lines += model.described(ours.levels)
    return lines, found


def main() -> None:
    arguments = _arguments()
    across = import_module("kiln.mpi")
    comm = across.MPI.COMM_WORLD
    arguments.seed = comm.bcast(arguments.seed)
    xp: Any = import_module("cupy") if arguments.gpu else np
    if arguments.gpu:
        xp.cuda.Device(int(across.device_of_rank().removeprefix("cuda:"))).use()
    kiln.set_cpu_threads(1)

    def say(*lines: str) -> None:
        if comm.rank == 0:
            print(*lines, sep="\n", flush=True)

    say(f"Seed {arguments.seed}, {comm.size} ranks. Times are set-up + solve (iterations).")
    ratios: Ratios = defaultdict(list)
    for name, whole in zip(arguments.systems, _drawn(arguments, comm), strict=True):
        lines, found = _compare(arguments, whole, Clock(xp, arguments.repeats, comm))
        say(*lines)
        for kind, ratio in found.items():
            ratios[kind].append((ratio, name))
    say(*summary(ratios))


if __name__ == "__main__":
    main()
