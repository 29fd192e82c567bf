"""Wall-clock timings of work on either device."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

Result = TypeVar("Result")


@dataclass(frozen=True)
class Clock:
    xp: Any
    """NumPy, or CuPy."""
    repeats: int
    comm: Any = None
    """With one, work takes as long as its slowest rank."""

    @property
    def device(self) -> str:
        return "cpu" if self.xp is np else "cuda"

    def to_host(self, array: Any) -> Any:
        return array if self.xp is np else array.get()

    def _now(self) -> float:
        if self.xp is not np:
            self.xp.cuda.runtime.deviceSynchronize()
        return time.perf_counter()

    def once(self, work: Callable[[], Result]) -> tuple[float, Result]:
        if self.comm is not None:
            self.comm.Barrier()
        start = self._now()
        result = work()
        seconds = self._now() - start
        return seconds if self.comm is None else max(self.comm.allgather(seconds)), result

    def least(self, work: Callable[[], object]) -> float:
        return min(self.once(work)[0] for _ in range(self.repeats))
