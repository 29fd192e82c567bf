"""The ways in which a function may be written."""

import functools
import runpy

import kiln
import numpy as np
import pytest

X = np.arange(3.0)


def defined(tmp_path, text):
    path = tmp_path / "mine.py"
    path.write_text(text)
    return runpy.run_path(str(path))["f"]


@pytest.mark.parametrize(
    "text",
    [
        "f = lambda a: a * 2",
        "g, f, h = lambda a: a * 5, lambda a: a * 2, lambda a: a * 7",
        "é = 'ééééééééééééééééééééé'; g = lambda a: a * 5; f = lambda a: a * 2",
        "f = (lambda k: lambda a: a * k)(2)",
        "f = [\n    lambda a:\n  a\n  * 2,\n][0]",
        "if True:\n    def f(a):\n#       a = a * 5\n        return (a\n* 2)",
        "if True:\n\tdef f(a):\n\t\t'''One\nand two.'''\n\t\treturn a * 2",
    ],
)
def test_the_function_that_was_passed_is_the_one_that_runs(tmp_path, text):
    assert kiln.kernel(defined(tmp_path, text))(X).tolist() == [0, 2, 4]


@pytest.mark.parametrize("text", ["\ndef f(x):\n    return x / 2", "\nf = (lambda x:\n    x / 2)"])
def test_a_mistake_names_its_file_and_line(tmp_path, text):
    with pytest.raises(kiln.Error, match=r"mine.py:3: .*write //"):
        kiln.kernel(defined(tmp_path, text))(np.arange(3))


def test_the_line_of_a_mistake_counts_the_decorator():
    @kiln.kernel
    def halve(x):
        return x / 2

    line = halve.__wrapped__.__code__.co_firstlineno + 2
    with pytest.raises(kiln.Error, match=rf"test_source.py:{line}: .*write //"):
        halve(np.arange(3))


def test_a_decorator_is_not_dropped():
    def plain(a):
        return a + 1

    @functools.wraps(plain)
    def negated(a):
        return -plain(a)

    with pytest.raises(kiln.Error, match=r"return -plain\(a\)"):
        kiln.kernel(negated)(X)


@pytest.mark.parametrize("text", ["f = lambda a: a", "def f(a): return a"])
def test_a_function_without_source(text):
    names = {}
    exec(text, names)
    with pytest.raises(kiln.Error, match="pass it as a string"):
        kiln.kernel(names["f"])


@pytest.mark.parametrize("other", [np.add, functools.partial(max, 1), 3])
def test_what_is_no_function(other):
    with pytest.raises(TypeError, match=f"a string, not {type(other).__name__}"):
        kiln.kernel(other)


def test_an_imported_function_is_known_by_its_own_name():
    from math import asin

    from numpy import cos as sin
    from numpy import float32 as single
    from scipy.special import erf

    result = kiln.kernel(lambda a: single(asin(sin(a)) + erf(a)))(X)
    assert result.dtype == np.float32
    assert result == pytest.approx(np.arcsin(np.cos(X)) + erf(X))


def test_a_function_of_ones_own_is_not_taken_for_its_namesake():
    def exp(a):
        return a + 100

    with pytest.raises(kiln.Error, match="'exp' is a function from outside"):
        kiln.kernel(lambda a: exp(a))


def test_the_parameters_of_a_string():
    f = kiln.kernel("lambda a, b=1, *, c, d=-2: a * b + c * d")
    assert f(X, c=3).tolist() == [-6, -5, -4]
    assert f(X, 2, d=1, c=1).tolist() == [1, 3, 5]
    with pytest.raises(kiln.Error, match="the default of 'b' must be a literal"):
        kiln.kernel("lambda a, b=np.pi: a * b")


def test_a_file_that_was_edited_after_its_import_is_refused(tmp_path):
    f = defined(tmp_path, "def f(a):\n    return a * 2\n")
    (tmp_path / "mine.py").write_text("def f(a):\n    return a * 30\n")
    with pytest.raises(kiln.Error, match="has changed since f was imported"):
        kiln.kernel(f)


def test_any_name_works():
    text = """def f(T, std, EPS, _tmp, i, é):
        exp = T + std
        return np.exp(exp) * EPS - _tmp * i + é"""
    assert kiln.kernel(text)(X, X, X, 2, X, X) == pytest.approx(np.exp(2 * X) * X - X)
