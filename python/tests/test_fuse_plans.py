"""What fused functions compile, launch and allocate."""

import itertools
import math
import os
import sys
import tracemalloc

import kiln
import numpy as np
import programs
import pytest
from conftest import output_of
from like_numpy import assert_like_numpy, normal, softmax

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def patched(u):
    new = u.copy()
    new[1:-1, 1:] += u[2:, :-1] - u[:-2, 1:]
    return new


@pytest.mark.parametrize(
    "function",
    [
        patched,
        lambda u: np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 2, 1) + np.roll(u, -1, 1),
        lambda u: np.pad(u, 1, constant_values=3) * 2,
        lambda u: np.pad(u, ((0, 2), (1, 0)), "edge").max(),
        lambda u: np.cumsum(np.concatenate([u[0, :1], u.ravel()])),
    ],
)
def test_a_gpu_joins_arrays_within_the_kernel_that_uses_them(xp, function):
    u = normal(40, 50).round()
    with programs.planned_as_for_a_gpu():
        assert_like_numpy(xp, function, u, rtol=0)
        assert kiln.fuse(function).explain(xp(u)).kernels == 1


@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))))
def test_transposes(xp, axes):
    x = normal(19, 300, 70, dtype="float32")
    assert_like_numpy(xp, lambda x, y: x.transpose(axes) + y, x, x.transpose(axes).copy(), rtol=0)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_assigning_by_indices_takes_no_scratch_of_the_targets_size(dtype):
    @kiln.fuse
    def assign(y, k, x):
        y[k] = x

    y, k, x = np.zeros(1 << 20, dtype), np.array([5, 9, 5]), np.array([1, 2, 3], dtype)
    assign(y, k, x)
    tracemalloc.start()
    assign(y, k + 1, x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < y.size and y[:12].tolist() == [0] * 5 + [3, 3, 0, 0, 2, 2, 0]


def compiled_by(work):
    before = len(kiln._compile._loaded)
    work()
    return len(kiln._compile._loaded) - before


def test_a_new_size_compiles_nothing(xp):
    f = kiln.fuse(lambda x, w: softmax(x[1:] * w).sum(0) + x[2:, 1:].max())
    f(xp(normal(40, 50)), xp(normal(50)))
    assert compiled_by(lambda: f(xp(normal(300, 77)), xp(normal(77)))) == 0


@pytest.mark.parametrize("width", [2, 3, 5, 8])
def test_short_rows_across_several_tiles(xp, width):
    def f(pixels, mean):
        return (pixels[1:] - mean) / (2 + pixels[:-1, :1] ** 2)

    assert_like_numpy(xp, f, normal(9001, width), normal(width))


def test_a_long_loop_compiles_a_bounded_number_of_kernels(writable):
    def sweep(a):
        total = a[0] * 0
        for k in range(1, 1000):
            a[k, k % 50 :] += 0.5 * a[k - 1, k % 50 :]
            total = total * 0.5 + 1
        return total

    assert compiled_by(lambda: assert_like_numpy(writable, sweep, normal(1000, 100))) < 10


def test_a_loop_over_single_elements_is_left_to_numpy():
    kinds = []

    @kiln.fuse
    def running(x):
        kinds.append(type(x))
        for k in range(1, len(x)):
            x[k] = math.hypot(x[k - 1], x[k])

    x = np.ones(400)
    assert compiled_by(lambda: running(x)) == 0
    running(np.ones(400))
    assert (x[-1], kinds[1]) == (pytest.approx(20), np.ndarray)


def test_without_a_compiler_numpy_runs_it_and_kiln_says_so_once():
    script = """
        import sys, warnings, kiln, numpy as np
        with warnings.catch_warnings(record=True, action="always") as said:
            print([float(kiln.fuse("lambda x: np.sum(x + 1)")(np.ones(n))) for n in (1, 2)])
        print(len(said), "C++20 compiler" in str(said[0].message), sys.getrecursionlimit())
    """
    assert output_of(script, env=os.environ | {"CXX": "absent++"}) == "[2.0, 4.0]\n1 True 1000"


def test_calls_leak_nothing():
    x = np.ones((2, 20))

    def held_after(calls):
        for k in range(calls):
            softmax(x, k + 1.5)
        return sys.getallocatedblocks(), sys.getrefcount(x)

    before, after = held_after(5000), held_after(20_000)
    assert (after[0] - before[0] < 1000, after[1]) == (True, before[1])
