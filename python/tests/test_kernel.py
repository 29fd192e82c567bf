"""kiln.kernel: the table's language, written in Python."""

import os
import resource
import subprocess
import sys
import types

import kiln
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

RATE = 0.25


@kiln.kernel
def distance(a, b):
    """Squared."""
    return np.sum((a - b) ** 2)


@kiln.kernel
def scaled_sum(a, b, factor=3):
    return (a + b) * factor


def several(a, b):
    a = np.abs(a) * RATE
    return (
        np.where(a > b, a, -np.inf),
        (a * b).max(),
        np.argmin(b),
        b.astype(np.float64) / 3,
        np.sum(a > b),
    )


def selected(a, b):
    keep = (a > b) & (b < 1)
    return a[keep], (a + b)[keep]


def pair(xp, shape=(3, 4, 25)):
    a, b = np.random.default_rng(0).standard_normal((2, *shape), np.float32)
    return a, b, xp(a), xp(b)


@pytest.mark.parametrize("function", [several, selected])
def test_results_have_numpys_values_shapes_and_types(xp, function):
    a, b, *theirs = pair(xp)
    expected, found = function(a, b), kiln.kernel(function)(*theirs)
    assert isinstance(found, tuple) == isinstance(expected, tuple)
    for one, wanted in zip(
        *((r if isinstance(r, tuple) else [r]) for r in (found, expected)), strict=True
    ):
        np.testing.assert_allclose(xp.host(one), wanted, rtol=1e-5, atol=1e-5, strict=True)


def expressions(operators, functions):
    def wider(inner):
        binary = st.builds("({} {} {})".format, inner, st.sampled_from(operators), inner)
        chosen = st.builds("np.where({} < {}, {}, b)".format, st.just("a"), inner, inner)
        return binary | chosen | st.builds("np.{}({})".format, st.sampled_from(functions), inner)

    return st.recursive(st.sampled_from(["a", "b", "(a * 3)", "(b - s)"]), wider, max_leaves=6)


@pytest.mark.parametrize(
    ("dtype", "texts"),
    [
        ("float32", expressions(["+", "-", "*", "/"], ["abs", "sqrt", "floor", "square"])),
        ("int64", expressions(["+", "*", "//", "%", "^", "&"], ["abs", "negative", "invert"])),
    ],
)
@settings(max_examples=6)
@given(data=st.data())
def test_random_expressions_give_numpys_bits(dtype, texts, data):
    text = f"lambda a, b, s: (a - s * b) + {data.draw(texts)}"
    shape = data.draw(array_shapes(min_side=0, max_side=40, max_dims=2))
    a, b = (data.draw(arrays(dtype, shape)) for _ in range(2))
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(kiln.kernel(text)(a, b, 7), eval(text)(a, b, 7), strict=True)


def test_numbers_defaults_and_scalars_on_the_device(xp):
    a, b = xp([1, 2], "float32"), xp([0, 5], "float32")
    assert xp.host(scaled_sum(a, b)).tolist() == [3, 21]
    assert xp.host(scaled_sum(b=b, a=a, factor=0.5)).tolist() == [0.5, 3.5]
    assert xp.host(scaled_sum(a, b, distance(a, b))).tolist() == [10, 70]
    assert xp.host(distance(a[:0], b[:0])) == 0
    assert (distance.__name__, distance.__doc__) == ("distance", "Squared.")


def test_out_and_writing_in_place(writable):
    @kiln.kernel
    def step(x, y, counts, bin):
        y += 2 * x
        if x > 0:
            counts[bin] += 1

    xp = writable
    x, y, counts = xp([1.0, -1, 3]), xp([1.0, 1, 1]), xp([0, 0])
    assert step(x, y, counts, xp([1, 0, 1])) is None
    assert (xp.host(y).tolist(), xp.host(counts).tolist()) == ([3, -1, 7], [0, 2])
    assert scaled_sum(x, y, out=x) is x
    assert xp.host(x).tolist() == [12, -6, 30]
    with pytest.raises(kiln.Error, match="out of range"):
        step(x, y, counts, xp([-1, 0, 1]))
    with pytest.raises(ValueError, match=r"'out' has the shape \(2,\)"):
        scaled_sum(x, y, out=x[:2])
    with pytest.raises(TypeError, match="'out' must be f64"):
        scaled_sum(x, y, out=counts)


def test_an_index_into_a_searched_array_is_checked(xp):
    look_up = kiln.kernel("lambda edges, x: edges[searchsorted(edges, x)]")
    with pytest.raises(kiln.Error, match="out of range"):
        look_up(xp([1.0, 2]), xp([3.0]))


def test_a_search_in_more_keys_than_a_cache_holds(xp):
    edges = np.cumsum(np.random.default_rng(0).random(300_000))
    x = np.random.default_rng(1).permutation(edges[1:])
    before = kiln.kernel("lambda edges, values, x: values[searchsorted(edges, x) - 1]")
    found = before(xp(edges), xp(-edges), xp(x))
    assert np.array_equal(xp.host(found), -edges[np.searchsorted(edges, x) - 1])
    with pytest.raises(kiln.Error, match="out of range"):
        before(xp(edges), xp(-edges), xp(edges))


def test_the_rest_of_the_language(xp):
    x = xp([1.0, 2, 3, 4])
    by_runs = kiln.kernel("lambda key, x: (first(key), sum(x))", segments="runs(key)")
    assert [xp.host(r).tolist() for r in by_runs(xp([5, 5, 2, 5]), x)] == [[5, 2, 5], [3, 3, 4]]
    affine = {
        "fields": ["a", "b"],
        "identity": ["1", "0"],
        "combine": ["left.a * right.a", "right.a * left.b + right.b"],
    }
    horner = kiln.kernel(
        "lambda x, at, offsets: affine(at, x).b", segments="offsets", folds={"affine": affine}
    )
    assert xp.host(horner(x, 10, xp([0, 3, 4]))).tolist() == [123, 4]
    window = kiln.kernel(
        "lambda x, w, n: x + sum(w[k] for k in range(n)) + f64(searchsorted(w, x) + i)"
    )
    assert xp.host(window(x, xp([2.5, 10]), 2)).tolist() == [13.5, 15.5, 18.5, 20.5]


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((np.ones((2, 3)), np.ones((3, 2))), ValueError, r"'b' has the shape \(3, 2\) but 'a'"),
        ((np.ones((2, 2)), np.ones((2, 2)).T), ValueError, "'b' is not contiguous"),
        ((np.ones(4)[::2], np.ones(2)), ValueError, "'a' is not contiguous"),
        ((np.ones(2), np.ones(2, complex)), TypeError, "'b' holds complex numbers"),
        ((np.ones(2), np.ones(2, ">f8")), TypeError, "'b' cannot be used"),
        ((np.ones(2), np.ma.ones(2)), TypeError, "'b' cannot be used: it has a mask"),
        (([1.0], np.ones(1)), TypeError, "'a' must be an array, not list"),
        ((np.ones(1), None), TypeError, "'b' must be an array or a number"),
        ((np.ones(1),), TypeError, "missing a required argument: 'b'"),
        ((np.ones(2), np.ones(2, "float32")), kiln.Error, "mixes f64 and f32"),
    ],
)
def test_a_wrong_argument_is_named(arguments, error, words):
    with pytest.raises(error, match=words):
        distance(*arguments)


@pytest.mark.parametrize(
    ("text", "x", "numbers", "expected"),
    [
        ("lambda x, h, w: f32(x) / np.float32(h * w)", np.uint8([100]), (20, 20), 0.25),
        ("lambda x, lo, hi: x > (lo + hi) // 2", np.uint8([100]), (100, 200), False),
        ("lambda x, t0, t1: x * (t1 - t0)", np.float32([2]), (1.7e9, 1.7e9 + 30), 60),
        ("lambda x: x & ((1 << 64) - 1)", np.uint64([2**63 + 1]), (), 2**63 + 1),
        ("lambda x, n: i64(x) + np.int64(n)", np.float32([0]), (123456789,), 123456789),
        ("lambda x, n: x * n + f32(i < n)", np.float32([2]), (3,), 7),
        ("lambda x, n, *, s=0.5: sum(x * s for k in range(n))", np.float32([2]), (3,), 3),
        ("def f(x, t):\n  t += 1\n  k = 2**t\n  return x * math.sqrt(k)", np.float32([2]), (3,), 8),
    ],
)
def test_python_computes_its_own_numbers(text, x, numbers, expected):
    assert kiln.kernel(text)(x, *numbers).tolist() == [expected]


def test_a_number_from_outside_is_never_stale(monkeypatch):
    settings, shift = types.SimpleNamespace(gain=2), 1
    f = kiln.kernel(lambda x: x * RATE * settings.gain + shift)
    assert f(np.ones(1)) == 1.5
    monkeypatch.setitem(globals(), "RATE", 3.0)
    settings.gain, shift = 4, 5
    assert f(np.ones(1)) == 17


def test_a_tuple_of_one_stays_a_tuple():
    assert type(kiln.kernel("lambda x: (x * 2,)")(np.ones(1))) is tuple


def test_a_read_only_array_is_read_but_not_written():
    fixed = np.ones(3)
    fixed.flags.writeable = False
    assert distance(fixed, np.zeros(3)) == 3
    with pytest.raises(ValueError, match="'out' is written to, but it is read-only"):
        scaled_sum(fixed, fixed, out=fixed)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("return np.arcsinh(y)", "unknown function 'arcsinh'"),
        ("return np.sum(y, axis=-1)", "for axes use kiln.fuse"),
        ("return y - np.max(y)", "use a second kernel"),
        ("return y ** 2.0", "1.0 stands beside i32"),
        ("return np.sum(y)", "NumPy would take this sum of i32 in 64 bits"),
        ("return y[y > 0], y", "selected by a mask"),
        ("while y: pass", ""),
    ],
)
def test_a_mistake_points_at_its_line(line, words):
    with pytest.raises(kiln.Error) as caught:
        kiln.kernel(f"def f(x):\n    y = (x\n         + 1)\n\n    {line}")(np.ones((2, 2), "int32"))
    assert str(caught.value).startswith("<string>:5: ")
    assert words in str(caught.value)
    assert str(caught.value).endswith(line)


def test_a_function_prints_the_row_that_a_table_loads(xp, tmp_path):
    a, b = xp([1, 2], "float32"), xp([0, 5], "float32")
    table = tmp_path / "mine.toml"
    table.write_text(
        'version = 1\nnamespace = "mine"\n' + distance.row(a, b) + kiln.kernel(selected).row(a, b)
    )
    mine = kiln.load(table)
    assert xp.host(mine.distance(a, b)) == 10
    assert [xp.host(r).tolist() for r in mine.selected(a, b)] == [[1], [1]]
    with pytest.raises(TypeError, match="'b' must be an array of f32, not an array of f64"):
        mine.distance(a, xp([0.0, 5]))
    table.write_text("version = 1")
    with pytest.raises(kiln.Error, match=r"mine\.toml:1: "):
        kiln.load(table)


def test_the_disk_cache_needs_neither_compiler_nor_generator(tmp_path):
    script = (
        "import sys, kiln, numpy as np; x = np.ones(3); print(kiln.dot(x, x));"
        "print(kiln.kernel('lambda x: np.sum(x + 1)')(x), 'jinja2' in sys.modules)"
    )

    def run(**more):
        environment = os.environ | {"KILN_CACHE_DIR": str(tmp_path), "CXX": ""} | more
        return subprocess.run(
            [sys.executable, "-c", script],
            env=environment,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )

    without = run(PATH="")
    assert without.stdout == "3.0\n"
    assert "needs a C++20 compiler" in without.stderr
    assert run().stdout == "3.0\n6.0 False\n"
    assert run(PATH="").stdout == "3.0\n6.0 False\n"


def test_a_million_calls_leak_nothing():
    a, b = np.ones(4), np.ones(4)

    def peak_after(calls):
        for _ in range(calls // 2):
            distance(a, b)
            scaled_sum(a, b, 2.0)
        return (
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
            sys.getallocatedblocks(),
            sys.getrefcount(a),
        )

    before, after = peak_after(1000), peak_after(1_000_000)
    assert after[0] - before[0] < 2000
    assert after[1] - before[1] < 1000
    assert after[2] == before[2]
