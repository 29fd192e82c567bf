"""Times kiln from Python beside PyTorch, CuPy and numexpr, whichever are installed.

Usage: python bench/from_python.py [MATRIX.mtx ...]; the matrices are for CG, and must be definite.
"""

import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import kiln
import numpy as np

Work = Callable[[], Any]
EXPRESSIONS = {"(a + b) * 3": "(a + b) * 3", "sum((a - b) ** 2)": "xp.sum((a - b) ** 2)"}
FIRST_CALLS = """
import time, cupy, kiln
a = cupy.ones(1000, "float32")
float(kiln.dot(a, a))
for text in ("(a + b) * 3", "np.sum((a - b) ** 2)", "a * b - 1"):
    start = time.perf_counter()
    kiln.fuse("lambda a, b: " + text)(a, a)
    cupy.cuda.runtime.deviceSynchronize()
    print(f"{1e3 * (time.perf_counter() - start):.1f} ms", end="; ")
"""


def compare(label: str, own: Work, peers: dict[str, Work], wait: Work, calls: int) -> None:
    """Checks the results, and then lets all take turns."""
    expected = float(own().sum())
    for name, peer in peers.items():
        if not np.isclose(float(peer().sum()), expected, rtol=1e-3):
            raise SystemExit(f"{label}: {name} and kiln differ")
    times: dict[str, list[float]] = {}
    for _ in range(7):
        for name, work in {"kiln": own, **peers}.items():
            wait()
            start = time.perf_counter()
            for _ in range(calls):
                work()
            wait()
            times.setdefault(name, []).append(1e6 * (time.perf_counter() - start) / calls)
    medians = {name: statistics.median(each) for name, each in times.items()}
    listed = ", ".join(f"{name} {median:.1f} us" for name, median in medians.items())
    print(f"{label}: {min(medians[name] for name in peers) / medians['kiln']:.2f}x; {listed}")


def function_of(text: str, xp: Any) -> Any:
    return eval(f"lambda a, b: {text}", {"xp": xp})


def fused(name: str) -> Any:
    return kiln.fuse(function_of(EXPRESSIONS[name], np))


def on_gpu(name: str, n: int) -> None:
    torch, cupy = map(importlib.import_module, ("torch", "cupy"))
    ta, tb = torch.rand(n, device="cuda"), torch.rand(n, device="cuda")
    ca, cb = cupy.from_dlpack(ta), cupy.from_dlpack(tb)
    eager, plain = function_of(EXPRESSIONS[name], torch), function_of(EXPRESSIONS[name], cupy)
    compiled, own = torch.compile(eager, dynamic=False), fused(name)
    joined = cupy.fuse(kernel_name="joined")(plain)
    peers = {
        "PyTorch": lambda: eager(ta, tb),
        "torch.compile": lambda: compiled(ta, tb),
        "CuPy": lambda: plain(ca, cb),
        "cupy.fuse": lambda: joined(ca, cb),
    }
    calls = 1000 if n < 1 << 20 else 10
    compare(f"{name}, {n}, tensors", lambda: own(ta, tb), peers, torch.cuda.synchronize, calls)
    compare(f"{name}, {n}, CuPy arrays", lambda: own(ca, cb), peers, torch.cuda.synchronize, calls)


def on_cpu(name: str) -> None:
    numexpr = importlib.import_module("numexpr")
    threads = len(os.sched_getaffinity(0))
    numexpr.set_num_threads(threads)
    kiln.set_cpu_threads(threads)
    a, b = np.random.default_rng(0).random((2, 1 << 24))
    own = fused(name)
    peers = {"numexpr": lambda: numexpr.evaluate(name, {"a": a, "b": b})}
    compare(f"{name}, 2^24 f64, {threads} threads", lambda: own(a, b), peers, lambda: None, 3)


def first_calls() -> None:
    with tempfile.TemporaryDirectory() as cache:
        for label in ("the first calls of three new functions", "the same from the disk cache"):
            print(label, end=": ", flush=True)
            environment = os.environ | {"KILN_CACHE_DIR": cache}
            subprocess.run([sys.executable, "-c", FIRST_CALLS], env=environment, check=True)
            print()


def cg(path: str) -> None:
    names = ("cupy", "cupyx.scipy.sparse", "cupyx.scipy.sparse.linalg", "scipy.io")
    cupy, sparse, linalg, io = map(importlib.import_module, names)
    theirs = sparse.csr_matrix(io.mmread(path).tocsr())
    jacobi = sparse.diags(1 / theirs.diagonal()).tocsr()
    matrix, b = kiln.SparseMatrix(theirs), cupy.ones(theirs.shape[0])
    compare(
        f"100 iterations of Jacobi CG, {path}",
        lambda: kiln.cg(
            matrix, b, rtol=0, max_iterations=100, preconditioner="jacobi", keep_last=True
        )[0],
        {"CuPy": lambda: linalg.cg(theirs, b, rtol=0, maxiter=100, M=jacobi)[0]},
        cupy.cuda.runtime.deviceSynchronize,
        3,
    )


def main(matrices: list[str]) -> None:
    print("The vectors are synthetic. A speed-up is over the fastest peer.")
    if kiln.gpu_count() > 0:
        first_calls()
        for name in EXPRESSIONS:
            for n in (1000, 1 << 27):
                on_gpu(name, n)
        for path in matrices:
            cg(path)
    for name in EXPRESSIONS if find_spec("numexpr") else ():
        on_cpu(name)


if __name__ == "__main__":
    main(sys.argv[1:])
