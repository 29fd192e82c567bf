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
    for name, value in space.items():
        if isinstance(value, types.FunctionType) and value.__globals__ is function.__globals__:
            space[name] = types.FunctionType(value.__code__, space, name, value.__defaults__)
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
    close = np.isclose(found, expected, 1e-3, 1e-4, equal_nan=True)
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
    for name, way in list(ways.items()):
        way.arguments = [way.convert(x.copy()) if isinstance(x, np.ndarray) else x for x in given]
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
    calls = {name: int(SECONDS_A_ROUND / way.seconds(1)) + 1 for name, way in ways.items()}
    rounds = [{name: way.seconds(calls[name]) for name, way in ways.items()} for _ in range(ROUNDS)]
    return {name: statistics.median(one[name] for one in rounds) for name in ways}


def work(
    names: list[str], options: argparse.Namespace, ready: Any, turn: Any
) -> list[tuple[str, int, dict[str, float], dict[str, float]]]:
    """Workers compile side by side. Once all are ready, one at a time takes its times."""
    warnings.simplefilter("ignore")
    cases = runpy.run_path(options.cases)["CASES"]
    try:
        prepared((warm_up, lambda rng, _: (rng.random(9),)), 1, options)
        ways = {
            (name, scale): prepared(cases[name], scale, options)
            for name in names
            for scale in options.scales
        }
    finally:
        ready.wait()
    with turn:
        return [
            (name, scale, timed(each), {k: way.first_call for k, way in each.items()})
            for (name, scale), each in ways.items()
        ]


def warm_up(x: Any) -> Any:
    """So that no function's first call pays for loading a library."""
    return np.cos(x) + 1


def summary(label: str, ratios: dict[str, float]) -> str:
    worst = min(ratios, key=ratios.__getitem__)
    mean, median = statistics.geometric_mean(ratios.values()), statistics.median(ratios.values())
    figures = f"mean {mean:.2f}x, median {median:.2f}x, worst {ratios[worst]:.2f}x ({worst})"
    return f"{label}, {len(ratios)} functions: {figures}"


def report(
    rows: list[tuple[str, int, dict[str, float], dict[str, float]]], scales: list[int]
) -> None:
    for scale in scales:
        ratios = {}
        for name, _, seconds, _ in sorted(row for row in rows if row[1] == scale):
            own = seconds.pop("kiln")
            if peer := min(seconds, key=seconds.__getitem__, default=None):
                ratios[name] = seconds[peer] / own
                print(f"{name:20} {1e6 * own:8.0f} us {ratios[name]:6.2f}x {peer}")
        print(summary(f"Scale {scale}", ratios))
    firsts = {
        n: first["jax.jit"] / first["kiln"]
        for n, scale, _, first in rows
        if scale == scales[0] and "jax.jit" in first
    }
    if firsts:
        print(summary("A first call, over jax.jit's", firsts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", help="a Python file with CASES")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 8192])
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--jobs", type=int, default=1, help="processes that compile side by side")
    parser.add_argument("--cpu", action="store_true", help="on one thread, beside NumPy")
    options = parser.parse_args()
    print(f"Seed {options.seed}; synthetic data")
    names = options.only or [*runpy.run_path(options.cases)["CASES"]]
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as cache, context.Manager() as manager:
        os.environ.update(
            KILN_CACHE_DIR=cache,
            XLA_PYTHON_CLIENT_PREALLOCATE="false",
            TORCHINDUCTOR_COMPILE_THREADS="1",
        )
        each = functools.partial(
            work, options=options, ready=manager.Barrier(options.jobs), turn=manager.Lock()
        )
        with ProcessPoolExecutor(options.jobs, context) as pool:
            parts = pool.map(each, [names[k :: options.jobs] for k in range(options.jobs)])
            report([row for part in parts for row in part], options.scales)


if __name__ == "__main__":
    main()
