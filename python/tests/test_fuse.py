"""A fused function beside the same function run by NumPy."""

import itertools
import os
import pickle
import runpy
import traceback
import types
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kiln
import numpy as np
import programs
import pytest
import scipy.sparse
import scipy.special
from conftest import library
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from like_numpy import assert_like_numpy, assert_same, normal, softmax

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
EVERYDAY = Path(os.environ.get("KILN_SHARED", "absent"), "everyday.py")
CASES = runpy.run_path(str(EVERYDAY))["CASES"] if EVERYDAY.exists() else {}
RATE = 2


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(st.randoms(use_true_random=False))
def test_drawn_programs(rng):
    with warnings.catch_warnings(action="ignore"):
        programs.check(programs.draw(rng))


@settings(max_examples=20, suppress_health_check=list(HealthCheck))
@given(st.randoms(use_true_random=False))
def test_drawn_programs_as_a_gpu_plans_them(rng):
    with warnings.catch_warnings(action="ignore"), programs.planned_as_for_a_gpu():
        programs.check(programs.draw(rng))


@pytest.mark.skipif(not CASES, reason="no everyday.py; KILN_SHARED names its folder")
def test_everyday_functions(xp):
    delegating = 0
    for name, (function, make) in CASES.items():
        if name == "adam_step" and xp.name == "jax":
            continue
        if name in ("layer_norm", "standardise_columns") and xp.name == "torch":
            continue  # A tensor's var() is ambiguous.
        arguments = make(np.random.default_rng(1), 1)
        assert_like_numpy(xp, function, *arguments, rtol=2e-4, atol=2e-5)
        delegating += bool(
            kiln.fuse(function)
            .explain(*(xp(a) if isinstance(a, np.ndarray) else a for a in arguments))
            .delegated
        )
    assert delegating <= 1 + (xp.name == "jax")


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("lambda img, h, w: img.astype(np.float32) / np.float32(h * w)", (np.uint8([100]), 20, 20)),
        ("lambda img, lo, hi: img > (lo + hi) // 2", (np.uint8([50, 100, 200]), 100, 200)),
        ("lambda x, t0, t1: x * (t1 - t0)", (np.float32([1]), 1.7e9, 1.7e9 + 30)),
        ("lambda h: h & ((1 << 64) - 1)", (np.uint64([2**63 + 5]),)),
        ("lambda k, x, n: (k + np.int64(n), x)", (np.int64([0]), np.float32([1]), 123456789)),
        ("lambda x: (x**2.0, np.where(x > 128, 2, 1) * x, x < 300)", (np.uint8([200]),)),
        ("lambda x: (x > 0).astype(np.uint8).sum()", (np.ones(1000),)),
        ("lambda x, w: np.sum(x) + np.sum(w**2)", (np.ones(5), 3.0)),
        (
            "lambda t, x: (t[np.argmax(x)], x - x.mean(), len(x))",
            (np.arange(3.0), np.array([1.0, 5, 2])),
        ),
        (
            "lambda x: (sum(x), np.bitwise_count(-x), math.remainder(5, 3))",
            (np.ones((2, 3), "int32"),),
        ),
        ("lambda T, std, EPS, _tmp: (T * std + EPS - _tmp,)", (np.ones(2), 2, 1e-3, np.ones(2))),
        (
            "def f(y, a, b):\n y[a] = 1\n y[b] = 2",
            (np.zeros(3), np.array([0, 1]), np.array([1, 2])),
        ),
        ("def f(y, k, x):\n y[k] = x", (np.zeros(3), np.arange(50_000) % 3, np.arange(50_000.0))),
        ("def f(step):\n step += 1", (np.array(4),)),
        ("def f(y, x):\n y[:] = x.sum(axis=-1)", (np.zeros((2, 2)), np.arange(4.0).reshape(2, 2))),
        ("def f(y):\n t = y\n t += 1\n return\n y += 100", (np.zeros(2),)),
    ],
)
def test_what_a_kernel_of_one_element_would_get_wrong(writable, text, arguments):
    assert_like_numpy(writable, kiln.fuse(text).__wrapped__, *arguments, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["uint16", "float64"])
def test_arguments_with_negative_strides(writable, dtype):
    if writable.name == "torch":
        pytest.skip("PyTorch has no negative strides")

    @kiln.fuse
    def f(y, x):
        y += x
        return x[1:]

    for _ in range(2):
        x, wanted = writable(np.arange(5000), dtype), np.arange(5000, dtype=dtype)
        rest, wanted_rest = f(x[:3000], x[:1999:-1]), f.__wrapped__(wanted[:3000], wanted[:1999:-1])
        assert_same((x, rest), (wanted, wanted_rest), writable.host)


@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))))
def test_results_lie_in_memory_as_numpys_do(axes):
    def f(x, y):
        elementwise = x * 2, x + y, x + y[0], x[::2] ** 2, np.where(x > 0, x, 0), x.astype("f4")
        return *elementwise, x.copy(), np.copy(x), np.zeros_like(x), x.mean(1), x.cumsum(0)

    x = normal(4, 5, 6).transpose(axes)
    fused = kiln.fuse(f)
    for _ in range(2):
        found, expected = fused(x, x.copy()), f(x, x.copy())
        assert_same(found, expected, atol=1e-12)
        assert [one.strides for one in found] == [one.strides for one in expected]


def test_one_array_may_be_two_arguments(writable):
    x = writable([1.0, 2, 3])
    f = kiln.fuse("def f(x, y):\n y += 1\n return x * 2")
    assert writable.host(f(x, x)).tolist() == [4, 6, 8]
    assert writable.host(f(x[:2], x[1:])).tolist() == [4, 8]


def test_python_runs_at_each_call(monkeypatch):
    calls, table, kept = [], np.ones(3), types.SimpleNamespace()

    @kiln.fuse
    def f(x, history):
        calls.append(1)
        kept.y = x * table * RATE
        table[0] += 1  # After it was read.
        history["last"] = history["last"] + x
        return {"y": [kept.y + 1], "n": len(calls)}

    history = {"last": np.zeros(3)}
    assert f(np.ones(3), history)["y"][0].tolist() == [3, 3, 3]
    monkeypatch.setitem(globals(), "RATE", 10)
    result = f(np.ones(3), history)
    assert (result["y"][0].tolist(), result["n"]) == ([21, 11, 11], 2)
    assert (type(history["last"]), history["last"].tolist()) == (np.ndarray, [2, 2, 2])
    assert (kept.y * 2).tolist() == [40, 20, 20]


def test_branches_and_loops_on_data(xp):
    def newton(a):
        x = np.ones_like(a)
        while abs(x * x - a).max() > 1e-9:
            x = (x + a / x) / 2
        return x if isinstance(x, np.ndarray) and float(x[0]) > 0 else -x

    assert_like_numpy(xp, newton, np.arange(1.0, 30_000))


def test_the_rest_goes_to_the_library(xp):
    def f(a, b):
        c = np.tanh(a) @ b + 1
        spectrum = np.fft.fft(c[0])
        return np.linalg.solve(c @ c.T + np.eye(4), c[:, 0]) * abs(spectrum).sum(), np.cov(c)

    assert_like_numpy(xp, f, normal(4, 5), normal(5, 6), rtol=1e-9)
    plan = kiln.fuse(f).explain(xp(normal(4, 5)), xp(normal(5, 6)))
    assert plan.delegated == [
        "matmul",
        "fft",
        "matmul",
        "solve",
        *["absolute"] * (xp.name == "jax"),
        "cov",
    ]
    assert ("float64 (4, 4) to the GPU" in plan.copies) == (xp.device == "cuda")
    assert ("to the host" in str(plan)) == (
        (xp.name, xp.device) == ("torch", "cuda")
    )  # The covariance.
    assert "matmul, 2 times" in str(plan)


def test_host_arrays_that_the_function_makes(xp):
    def f(x):
        out = np.zeros(len(x))
        out[1:] = x[:-1] * 2
        out += x
        return out, np.zeros(2), np.asarray(x) + 1

    assert_like_numpy(xp, f, np.arange(5.0))


def test_a_write_through_a_plain_view_is_seen():
    def f(x):
        before, plain = x * 2, np.asarray(x)
        during = x + 1
        plain[0] = 100
        return before, during, x + 1

    assert_same(kiln.fuse(f)(np.ones(3)), f(np.ones(3)))


def test_subclasses_keep_their_meaning():
    product = kiln.fuse("lambda a, b: a * b")
    with warnings.catch_warnings(action="ignore"):
        assert product(np.matrix([[1, 2]]), np.array([[3], [4]])).tolist() == [[11]]
    assert product(np.ones(2), np.ma.array([1, 2], mask=[0, 1])).tolist() == [1, None]


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("y = x[k + 5]", IndexError),
        ("x[k - 9] = 0", IndexError),
        ("np.add.at(x, k + 2, 1)", IndexError),
        ("y = x[None][k + 1]", IndexError),
        ("np.broadcast_to(x, (2, 3))[...] = 0", ValueError),
        ("np.broadcast_to(x, (2, 3))[k + 5] = 0", ValueError),
        ("np.broadcast_to(x.sum(), 3)[...] = 0", ValueError),
        ("y = np.broadcast_to(x.any(), 3); y += x", ValueError),
        ("y = x[:0].max()", ValueError),
        ("y = k.astype('u1') + 300", OverflowError),
        ("y = x + x[1:]", ValueError),
        ("k += 0.5", TypeError),
    ],
)
def test_an_error_leaves_the_writes_before_it(writable, line, error):
    x = writable([0.0, 1, 2])
    with pytest.raises(error):
        kiln.fuse(f"def f(x, k):\n x += 1\n {line}\n x += 100")(x, writable([0, 1]))
    assert writable.host(x).tolist() == [1, 2, 3]


def test_an_error_can_be_caught_and_points_at_its_line(xp):
    def f(x, k):
        try:
            return x[k]
        except IndexError:
            return x + x[1:]

    with pytest.raises(ValueError) as caught:
        kiln.fuse(f)(xp([1.0, 2, 3]), xp([7]))
    assert "return x + x[1:]" in [frame.line for frame in traceback.extract_tb(caught.tb)]


def test_ambiguous_forms_are_refused():
    with pytest.raises(TypeError, match=r"np.add.at\(y, k, x\).*y\[k\] = y\[k\] \+ x"):
        kiln.fuse("def f(y, k):\n y[k] += 1")(np.zeros(2), np.array([0, 0]))
    with pytest.raises(TypeError, match=r"kiln\.kernel"):
        kiln.fuse(segments="offsets")


@pytest.mark.filterwarnings("ignore:you are shuffling")
def test_a_shuffle_is_right_or_refused():
    def shuffle(x):
        np.random.default_rng(0).shuffle(x)

    found, expected, rows = np.arange(9), np.arange(9), normal(4, 3)
    kiln.fuse(shuffle)(found), shuffle(expected)
    assert_same(found, expected)
    with pytest.raises(TypeError, match="permutation"):
        kiln.fuse(shuffle)(rows)
    assert_same(rows, normal(4, 3))


def test_the_parts_of_complex_numbers_can_be_assigned():
    def f(x):
        z = x + 1j
        z.real, z.imag = z.imag + 1, x
        return z, abs(z)

    assert_same(kiln.fuse(f)(normal(5)), f(normal(5)))


def test_a_function_that_takes_a_hash_map_is_a_kernel(xp):
    table = kiln.HashMap("int64", "int64", device=xp.device)
    kiln.fuse("def count(H, k):\n H[k] += 1")(table, xp([4, 4, 7]))
    assert table.find(np.array([4, 7]), 0).tolist() == [2, 1]


def test_torchs_own_functions_keep_their_meaning():
    torch = library("torch")
    x = torch.arange(1.0, 5)
    assert kiln.fuse(lambda x: torch.var(x * 1) + x.abs().sum())(x) == pytest.approx(10 + 5 / 3)
    with pytest.raises(TypeError, match="ddof"):
        kiln.fuse(lambda x: x.var())(x)
    halves = kiln.fuse(lambda x: (np.exp(x) * 0.5).mean())(x.bfloat16())
    assert (halves.dtype, float(halves)) == (torch.bfloat16, pytest.approx(10.6, rel=0.02))


def test_a_sparse_product(xp):
    source = scipy.sparse.random(30, 30, 0.2, random_state=0)
    f = kiln.fuse("lambda A, x: np.linalg.norm(x - A @ (x * 2))")
    found = f(kiln.SparseMatrix(source, device=xp.device), xp(normal(30)))
    assert_same(found, f.__wrapped__(source, normal(30)), xp.host)


def test_explain_leaves_the_arguments_alone(writable):
    x = writable(np.ones((3, 50)))
    plan = kiln.fuse("def f(x):\n x -= x.mean(1, keepdims=True)").explain(x)
    assert (plan.kernels, plan.delegated, writable.host(x).min()) == (1, [], 1)


def test_out(writable):
    f, x = kiln.fuse("lambda x: (x[::-1] * 2, x.sum())"), writable([1.0, 2, 3])
    total = writable(0.0)
    assert f(x, out=(x, total))[0] is x
    assert (writable.host(x).tolist(), float(total)) == ([6, 4, 2], 6)
    assert writable.host(kiln.fuse("lambda x: x[x > 3]")(x, out=x + 0)).tolist() == [6, 4]
    with pytest.raises(TypeError, match="'out' must be float64"):
        softmax(x, out=writable([0, 0, 0]))
    with pytest.raises(ValueError, match=r"'out' has the shape \(2,\)"):
        softmax(x, out=x[:2])


def test_a_function_of_one_kernel_prints_its_row(tmp_path):
    x = normal(3, 4, dtype="float32")
    spread = kiln.fuse("def spread(x, k):\n return np.mean(abs(x) * k)")
    kept, running = (
        kiln.fuse("def kept(x):\n return x[x > 0]"),
        kiln.fuse("def running(x):\n return np.cumsum(x * 2)"),
    )
    rows = softmax.row(x) + spread.row(x, 2) + kept.row(x) + running.row(x)
    (tmp_path / "mine.toml").write_text('version = 1\nnamespace = "mine"\n' + rows)
    mine, y = kiln.load(tmp_path / "mine.toml"), normal(40, dtype="float32")
    assert mine.softmax(y, 8, 2.0) == pytest.approx(softmax(y.reshape(5, 8), 2.0).ravel())
    assert mine.spread(y, 3) == pytest.approx(spread(y, 3))
    assert mine.kept(y) == pytest.approx(kept(y))
    assert mine.running(y) == pytest.approx(running(y), abs=1e-5)
    with pytest.raises(kiln.Error, match="not one row of a table"):
        kiln.fuse("lambda x: x - x.mean(0)").row(normal(40, 30))


def test_functions_nest_and_run_on_many_threads():
    outer = kiln.fuse(lambda x, depth: outer(softmax(x), depth - 1) if depth else x)
    inputs = [normal(5, 40) * k for k in range(16)]
    with ThreadPoolExecutor(4) as pool:
        for x, found in zip(inputs, pool.map(outer, inputs, [2] * 16), strict=True):
            assert_same(found, softmax.__wrapped__(softmax.__wrapped__(x)))
    assert pickle.loads(pickle.dumps(softmax)) is softmax
