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
        start = self._now()
        result = work()
        return self._now() - start, result

    def least(self, work: Callable[[], object]) -> float:
        return min(self.once(work)[0] for _ in range(self.repeats))
