"""The processes that share a solve, and what the solvers need of a matrix that they share."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from . import _native

ALONE = _native.Team()


def team_of(comm: Any) -> _native.Team:
    """Of a communicator of mpi4py."""
    if not isinstance(comm, import_module("kiln.mpi").MPI.Intracomm):
        raise TypeError(f"'comm' must be an intracommunicator of mpi4py, not {type(comm).__name__}")
    return _native.team_of(comm.py2f())


@contextmanager
def _failing_together(team: _native.Team) -> Iterator[None]:
    failures = team.failures
    try:
        yield
    except BaseException as error:
        if team.failures != failures:  # The others know of this one already.
            raise
        try:
            team.fail(f"{type(error).__name__}: {error}")
        except _native.Error as on_all:
            if isinstance(error, Exception):
                raise on_all from error
        raise
    team.agree()


def together(team: _native.Team) -> AbstractContextManager[None]:
    """If the block raises on one rank, it raises `kiln.Error` on all, so that none waits."""
    return nullcontext() if team is ALONE else _failing_together(team)


@dataclass(frozen=True)
class System:
    """This process's rows of a matrix."""

    native: _native.SystemMatrix
    team: _native.Team
    rows: int
    type: int
    device: int
    revision: Callable[[], int]
    """It counts how often the values have been replaced."""
