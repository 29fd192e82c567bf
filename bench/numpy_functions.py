"""Times kiln.fuse on unchanged NumPy functions, beside the fastest of its peers.

The file of cases has `CASES = {name: (function, make)}`, where `make(rng, scale)` gives a tuple of
arguments. On a GPU the peers are jax.jit, torch.compile and CuPy; on the CPU, NumPy itself.
"""

import argparse
import copy
import functools
import importlib
import multiprocessing
import os
import runpy
import secrets
import statistics
import tempfile
import time
import types
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Function = Callable[..., Any]
MOST_COMPARED = 1_000_003
ROUNDS = 5
SECONDS_A_ROUND = 0.004


@dataclass
class Way:
    """One library's way to run one function."""

    function: Function
    convert: Function = lambda array: array
    fetch: Function = np.asarray
    wait: Function = lambda result: None
    arguments: list[Any] = field(default_factory=list)
    first_call: float = 0

    def seconds(self, calls: int) -> float:
        self.wait(self.function(*self.arguments))
        start = time.perf_counter()
        for _ in range(calls):
            result = self.function(*self.arguments)
        self.wait(result)
        return (time.perf_counter() - start) / calls


def rebound(function: Function, names: dict[str, Any]) -> Function:
    """The same function and helpers, with other globals."""
    space = function.__globals__ | names
    for name, value in function.__globals__.items():
        if isinstance(value, types.FunctionType) and value.__globals__ is function.__globals__:
            space[name] = types.FunctionType(
                value.__code__, space, name, value.__defaults__, value.__closure__
            )
    return space[function.__name__]  # type: ignore[no-any-return]


def gpu_ways(function: Function, arguments: tuple[Any, ...]) -> dict[str, Way]:
    names = ("kiln", "cupy", "cupyx.scipy.special", "jax", "jax.scipy.special", "torch")
    kiln, cupy, cupy_special, jax, jax_special, torch = map(importlib.import_module, names)
    jax.config.update("jax_enable_x64", True)
    fixed = [k for k, value in enumerate(arguments) if not isinstance(value, np.ndarray)]
    for_jax = rebound(function, {"np": jax.numpy, "erf": jax_special.erf})
    for_torch = rebound(function, {"erf": lambda x: torch.erf(torch.from_numpy(x)).numpy()})
    on_cupy = (cupy.asarray, cupy.asnumpy, lambda _: cupy.cuda.runtime.deviceSynchronize())
    return {
        "kiln": Way(kiln.fuse(function), *on_cupy),
        "jax.jit": Way(
            jax.jit(for_jax, static_argnums=fixed),
            jax.device_put,
            np.asarray,
            jax.block_until_ready,
        ),
        "CuPy": Way(rebound(function, {"np": cupy, "erf": cupy_special.erf}), *on_cupy),
        "torch.compile": Way(
            torch.compile(torch.compiler.wrap_numpy(for_torch), fullgraph=True, dynamic=False),
            lambda array: torch.from_numpy(array).cuda(),
            lambda tensor: tensor.cpu().numpy(),
            lambda _: torch.cuda.synchronize(),
        ),
    }


def cpu_ways(function: Function, _: tuple[Any, ...]) -> dict[str, Way]:
    kiln = importlib.import_module("kiln")
    kiln.set_cpu_threads(1)
    return {"kiln": Way(kiln.fuse(function)), "NumPy": Way(function)}


def outcome(result: Any, arguments: Any) -> list[Any]:
    """A function that gives nothing is judged by its arguments."""
    values = arguments if result is None else result if isinstance(result, tuple) else [result]
    return [value for value in values if hasattr(value, "dtype")]


def is_right(found: Any, expected: Any) -> bool:
    """A conversion to integers may turn on rounding, so a rare element may differ."""
    step = expected.size // MOST_COMPARED + 1
    close = np.isclose(found.ravel()[::step], expected.ravel()[::step], 1e-3, 1e-4, equal_nan=True)
    return bool(found.shape == expected.shape and close.mean() > 0.999)


def prepared(
    case: tuple[Function, Function], scale: int, options: argparse.Namespace
) -> dict[str, Way]:
    """The ways that give NumPy's result."""
    function, make = case
    given = make(np.random.default_rng(options.seed), scale)
    copies = copy.deepcopy(given)
    expected = outcome(function(*copies), copies)
    ways = (cpu_ways if options.cpu else gpu_ways)(function, given)
    ways = {k: way for k, way in ways.items() if f"{function.__name__}:{k}" not in options.skip}
    for name, way in list(ways.items()):
        way.arguments = [
            way.convert(x.copy() if options.cpu else x) if isinstance(x, np.ndarray) else x
            for x in given
        ]
        try:
            start = time.perf_counter()
            way.wait(result := way.function(*way.arguments))
            way.first_call = time.perf_counter() - start
            pairs = zip(outcome(result, way.arguments), expected, strict=True)
            if not all(is_right(way.fetch(found), wanted) for found, wanted in pairs):
                raise ValueError(f"{name} gave a wrong result for {function.__name__}")
        except Exception:
            if name == "kiln":
                raise
            del ways[name]
    return ways


def timed(ways: dict[str, Way]) -> dict[str, float]:
    """The best of some rounds. A peer that is far behind the others gets only one."""
    once = {name: way.seconds(1) for name, way in ways.items()}
    best_peer = min((seconds for name, seconds in once.items() if name != "kiln"), default=0)
    ways = {name: way for name, way in ways.items() if name == "kiln" or once[name] < 5 * best_peer}
    calls = {name: int(SECONDS_A_ROUND / seconds) + 1 for name, seconds in once.items()}
    rounds = [{name: way.seconds(calls[name]) for name, way in ways.items()} for _ in range(ROUNDS)]
    return {name: min(one[name] for one in rounds) for name in ways}


@dataclass
class Figures:
    name: str
    scale: int
    seconds: dict[str, float]
    first_calls: dict[str, float]

    @property
    def peer(self) -> str:
        return min(self.seconds.keys() - {"kiln"}, key=self.seconds.__getitem__)

    @property
    def speed_up(self) -> float:
        return self.seconds[self.peer] / self.seconds["kiln"]


@functools.cache
def cases_of(path: str) -> dict[str, tuple[Function, Function]]:
    return runpy.run_path(path)["CASES"]  # type: ignore[no-any-return]


def start_worker(options: argparse.Namespace) -> None:
    warnings.simplefilter("ignore")
    prepared((warm_up, lambda rng, _: (rng.random(9),)), 1, options)


def measured(job: tuple[str, int], options: argparse.Namespace, turn: Any) -> Figures:
    """Workers compile side by side, and take their times in turn."""
    name, scale = job
    ways = prepared(cases_of(options.cases)[name], scale, options)
    with turn:
        figures = Figures(name, scale, timed(ways), {k: way.first_call for k, way in ways.items()})
    if len(ways) > 1:
        own, first = 1e6 * figures.seconds["kiln"], figures.first_calls["kiln"]
        line = f"{name:20}{scale:6}{own:8.0f} us{figures.speed_up:6.2f}x {figures.peer:14}"
        print(f"{line} first call {first:.2f} s", flush=True)
    return figures


def warm_up(x: Any) -> Any:
    """So that no function's first call pays for loading a library."""
    return np.cos(x) + 1


def summary(label: str, ratios: dict[str, float]) -> str:
    worst = min(ratios, key=ratios.__getitem__)
    mean, median = statistics.geometric_mean(ratios.values()), statistics.median(ratios.values())
    figures = f"mean {mean:.2f}x, median {median:.2f}x, worst {ratios[worst]:.2f}x ({worst})"
    return f"{label}, {len(ratios)} functions: {figures}"


def report(rows: list[Figures], scales: list[int]) -> None:
    for scale in scales:
        compared = [row for row in rows if row.scale == scale and len(row.seconds) > 1]
        print(summary(f"Scale {scale}", {row.name: row.speed_up for row in compared}))
    firsts = {row.name: row.first_calls for row in rows if row.scale == scales[0]}
    ratios = {
        k: first["jax.jit"] / first["kiln"] for k, first in firsts.items() if "jax.jit" in first
    }
    if ratios:
        print(summary("A first call, over jax.jit's", ratios))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", help="a Python file with CASES")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument(
        "--skip", nargs="+", default=[], metavar="NAME:PEER", help="if it takes minutes"
    )
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 8192])
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--jobs", type=int, default=1, help="processes that compile side by side")
    parser.add_argument("--cpu", action="store_true", help="on one thread, beside NumPy")
    options = parser.parse_args()
    print(f"Seed {options.seed}; synthetic data")
    names = options.only or [*cases_of(options.cases)]
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as cache, context.Manager() as manager:
        os.environ.update(
            KILN_CACHE_DIR=cache,
            XLA_PYTHON_CLIENT_PREALLOCATE="false",
            TORCHINDUCTOR_COMPILE_THREADS="1",
        )
        each = functools.partial(measured, options=options, turn=manager.Lock())
        jobs = [(name, scale) for scale in options.scales for name in names]
        with ProcessPoolExecutor(options.jobs, context, start_worker, (options,)) as pool:
            report([*pool.map(each, jobs)], options.scales)


if __name__ == "__main__":
    main()
