"""Times kiln's sorts along an axis on drawn shapes: top-k beside PyTorch's, or sort beside NumPy's.

On a GPU both sides are replayed from a graph. On the CPU both use one thread.
The data is synthetic.
"""

import argparse
import importlib
import math
import secrets
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

ROUNDS = 5
SECONDS_A_ROUND = 0.001
DISTRIBUTIONS = ("uniform", "uniform", "skewed", "few values", "sorted")
Timer = Callable[[], float]


def evenly_in_log(rng: np.random.Generator, least: int, most: int) -> int:
    return min(int(math.exp(rng.uniform(math.log(least), math.log(most + 1)))), most)


def shaped(uniform: Any, distribution: str, ramp: Any) -> Any:
    """Numbers between -1 and 1, from ones between 0 and 1."""
    if distribution == "sorted":
        return 2 * ramp + 0 * uniform - 1
    if distribution == "few values":
        return (16 * uniform).round() / 8 - 0.99
    return 2 * (uniform**8 if distribution == "skewed" else uniform) - 1


def timer_of(work: Callable[[], object], wait: Callable[[], object] = lambda: None) -> Timer:
    def seconds(calls: int) -> float:
        wait()
        start = time.perf_counter()
        for _ in range(calls):
            work()
        wait()
        return (time.perf_counter() - start) / calls

    calls = math.ceil(SECONDS_A_ROUND / seconds(1))
    return lambda: seconds(calls)


def replayed(torch: Any, work: Callable[[], object], calls: int) -> Timer:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(calls):
            work()
    timer = timer_of(graph.replay, torch.cuda.synchronize)
    return lambda: timer() / calls


def top_k_case(
    kiln: Any, rng: np.random.Generator, rows: int, width: int, distribution: str
) -> tuple[str, list[Timer]]:
    torch = importlib.import_module("torch")
    dtype = str(rng.choice(["float32", "float32", "float16", "bfloat16", "float64"]))
    k = evenly_in_log(rng, 1, min(width, 4096))
    torch.manual_seed(int(rng.integers(2**31)))
    ramp = torch.linspace(0, 1, width, device="cuda")
    x = shaped(torch.rand(rows, width, device="cuda"), distribution, ramp).to(getattr(torch, dtype))
    values, indices = kiln.top_k(x, k)
    if not (
        torch.equal(values, torch.topk(x, k).values) and torch.equal(values, x.gather(-1, indices))
    ):
        raise SystemExit(f"kiln's top {k} of {rows} x {width} {dtype} is wrong")
    calls = 10 if rows * width < 1 << 22 else 1
    works = (lambda: kiln.top_k(x, k), lambda: torch.topk(x, k))
    return f"{dtype}, top {k}", [replayed(torch, work, calls) for work in works]


def sort_case(
    kiln: Any, rng: np.random.Generator, rows: int, width: int, distribution: str
) -> tuple[str, list[Timer]]:
    dtype = np.dtype(rng.choice(["float32", "float64", "int32", "int64"]))
    x = (shaped(rng.random((rows, width)), distribution, np.linspace(0, 1, width)) * 2**30).astype(
        dtype
    )
    if not np.array_equal(kiln.sort(x), np.sort(x)):
        raise SystemExit(f"kiln's sort of {rows} x {width} {dtype} is wrong")
    return dtype.name, [timer_of(lambda: kiln.sort(x)), timer_of(lambda: np.sort(x))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true", help="time the sort beside NumPy's")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--cases", type=int, default=100)
    options = parser.parse_args()
    kiln = importlib.import_module("kiln")
    kiln.set_cpu_threads(1)
    print(f"Seed {options.seed}. Microseconds of kiln and of its peer, and the speed-up.")
    ratios = {}
    for number in range(options.cases):
        rng = np.random.default_rng([options.seed, number])
        size = evenly_in_log(rng, 100, 1 << (24 if options.cpu else 28))
        width = evenly_in_log(rng, 2, min(size // 2, 1 << 20))
        distribution = str(rng.choice(DISTRIBUTIONS))
        job, timers = (sort_case if options.cpu else top_k_case)(
            kiln, rng, size // width, width, distribution
        )
        rounds = [[timer() for timer in timers] for _ in range(ROUNDS)]
        own, peer = (1e6 * statistics.median(times) for times in zip(*rounds, strict=True))
        name = f"case {number}: {size // width} x {width}, {job}, {distribution}"
        ratios[name] = peer / own
        print(f"{name:64} {own:10.1f} {peer:10.1f} {peer / own:7.2f}x")
    ordered = sorted(ratios, key=ratios.__getitem__)
    print(
        f"Geometric mean {statistics.geometric_mean(ratios.values()):.2f}x; "
        f"5th percentile {ratios[ordered[len(ordered) // 20]]:.2f}x; "
        f"{sum(ratio < 0.95 for ratio in ratios.values())} under 0.95x; "
        f"at worst {ratios[ordered[0]]:.2f}x ({ordered[0]})"
    )


if __name__ == "__main__":
    main()
