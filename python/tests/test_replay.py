"""A call that does what an earlier one did is not recorded again, and nothing shows that."""

import gc
import operator
import weakref

import kiln
import numpy as np
import pytest
from kiln._lazy.call import Call

X = np.arange(24.0).reshape(4, 6)


@pytest.fixture
def recorded(monkeypatch):
    """One item for each call that was recorded, wholly or after a replay woke."""
    calls, make = [], Call.__init__
    monkeypatch.setattr(Call, "__init__", lambda *a, **k: calls.append(make(*a, **k)))
    return calls


def test_a_replay_takes_its_own_arrays_and_numbers(xp, recorded):
    def f(x, low, high, scale):
        y = np.where(x > low, low, high) + np.clip(x, low, high) * scale
        return (y - y.mean(axis=1, keepdims=True))[:, 1:] ** 2, x.sum()

    fused = kiln.fuse(f)
    for k, numbers in enumerate([(2, 2, 0.5), (2, 3, -1.0), (3, 3, 1e9)]):
        numbers = (*numbers[:2], np.float64(numbers[2]))
        for found, wanted in zip(fused(xp(X + k), *numbers), f(X + k, *numbers), strict=True):
            np.testing.assert_allclose(xp.host(found), wanted, strict=True)
    assert len(recorded) == 1


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("x.sum(axis=v)", [0, 1, -1, (0, 1), None]),
        ("x[v] + 1", [0, 1, slice(1, 3), slice(2, 4), (..., 0), None, np.int64(2), [0, 1], [1, 0]]),
        ("x ** v", [2, 3, 2.0, 0.5, 2.5, np.float32(2)]),
        ("x.astype(v) + 1", ["f4", "i4", np.int8, float, np.dtype("u2")]),
        ("x.astype('i1') + v", [1, 127, -128, 1.5, True, np.int8(1), np.int64(1), np.float16(2)]),
        ("np.full_like(x, v) * 1", [0.0, -0.0, 1, np.float32(3), np.float32(4)]),
        ("x + v", [np.arange(6), np.arange(6.0), np.zeros(6), np.ones(6), np.ones((4, 1))]),
        ("np.round(x / 7, v)", [0, 1, 2]),
        ("x.var(ddof=v)", [0, 1, 2]),
    ],
)
def test_what_a_rule_looks_at_is_part_of_the_key(xp, text, values):
    f = eval(f"lambda x, v: {text}", {"np": np})
    fused = kiln.fuse(f)
    for value in values * 2:
        found, wanted = xp.host(fused(xp(X), value)), f(X, value)
        np.testing.assert_allclose(found, wanted, 1e-12, strict=True)
        np.testing.assert_array_equal(np.signbit(found), np.signbit(wanted))


def test_an_integer_that_no_longer_fits_raises():
    fused, x = kiln.fuse(lambda x, k: x + k), np.zeros(3, np.int8)
    assert [fused(x, k)[0] for k in (100, 127)] == [100, 127]
    with pytest.raises(OverflowError):
        fused(x, 128)


def test_each_branch_is_replayed(recorded):
    fused = kiln.fuse(lambda x, up: (x * 2 + 1) if up else np.sqrt(x * 2))
    for up in [True, False] * 3:
        np.testing.assert_array_equal(fused(X, up), fused.__wrapped__(X, up))
    assert len(recorded) == 2


def test_strides_overlaps_and_locks_are_part_of_the_key():
    @kiln.fuse
    def add(y, x):
        y += x

    for views in [np.s_[:4, 4:], np.s_[:4, 4:], np.s_[1:5, :4], np.s_[::2, :4], np.s_[:4, 3::-1]]:
        found, wanted = np.arange(8.0), np.arange(8.0)
        add(*(found[view] for view in views))
        add.__wrapped__(*(wanted[view] for view in views))
        np.testing.assert_array_equal(found, wanted)
    found.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        add(found[:4], found[4:])


@pytest.mark.parametrize("view", [lambda x: x, lambda x: np.broadcast_to(x + 1, (2, 4))])
def test_a_locked_array_refuses_even_its_own_values(view):
    @kiln.fuse
    def rewrite(x):
        y = view(x)
        y[:] = y

    x = np.arange(4.0)
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        rewrite(x)


@pytest.mark.parametrize("escapes", ["x", "y", "z", "both"])
def test_an_array_that_escapes_from_a_replay_works(escapes):
    @kiln.fuse
    def f(x, keep):
        y = x + 1
        z = y * 2
        both = z, x
        keep({"x": x, "y": y, "z": z, "both": both}[escapes])
        return both

    kept = []
    for keep in (id, id, kept.append):
        np.testing.assert_array_equal(f(X, keep)[0], 2 * X + 2)
    wanted = {"x": X, "y": X + 1, "z": 2 * X + 2, "both": (2 * X + 2, X)}[escapes]
    np.testing.assert_array_equal(np.array(kept[0]), wanted)


def test_an_error_in_a_replay_leaves_the_writes_before_it(writable):
    @kiln.fuse
    def f(x, k):
        x += 1
        x *= 2 // k

    x = writable([1.0])
    f(x, 1), f(x, 1)
    with pytest.raises(ZeroDivisionError):
        f(x, 0)
    assert writable.host(x) == [11]


def test_out_and_views_are_replayed(recorded):
    double, rows = kiln.fuse(lambda x: x * 2), kiln.fuse(lambda x: ((x * 2).T, x[1:]))
    for k in range(3):
        x, out = X + k, np.empty_like(X)
        assert double(x, out=out) is out
        doubled, rest = rows(x)
        np.testing.assert_array_equal([out, doubled.T], [2 * x] * 2)
        assert rest.shape == (3, 6) and np.shares_memory(rest, x)
    assert len(recorded) == 2


def test_no_array_outlives_its_call():
    fused = kiln.fuse(lambda x, up: x * 2 if up else x * 2 + 1)
    gc.disable()
    try:
        for up in (True, True, False):
            x = X.copy()
            references = [weakref.ref(x), weakref.ref(fused(x, up))]
            del x
            assert [one() for one in references] == [None, None]
    finally:
        gc.enable()


def test_indices_are_checked_in_a_replay(xp, recorded):
    def guarded(x, k):
        try:
            return x[k]
        except IndexError:
            return -x

    fused = kiln.fuse(lambda x, k, pick: pick(x, k) * 2)
    x, good, bad = xp([1.0, 2]), xp([1, 0]), xp([1, 2])
    for _ in range(2):
        assert xp.host(fused(x, good, operator.getitem)).tolist() == [4, 2]
    with pytest.raises(IndexError):
        fused(x, bad, operator.getitem)
    assert len(recorded) == 1
    assert xp.host(fused(x, bad, guarded)).tolist() == [-2, -4]


def test_errstate_holds_around_a_call_and_within_it(xp):
    def within(x):
        with np.errstate(divide="raise"):
            return 1 / x

    plain, x = kiln.fuse(lambda x: 1 / x), xp([0.0, 2])
    for _ in range(2):
        assert xp.host(plain(x)).tolist() == [np.inf, 0.5]
        with pytest.raises(FloatingPointError):
            kiln.fuse(within)(x)
    with np.errstate(all="raise"), pytest.raises(FloatingPointError):
        plain(x)
