"""Compares a fused function with the same function run by NumPy."""

from copy import deepcopy

import kiln
import numpy as np


def assert_same(found, expected, host=np.asarray, **tolerances):
    for one, wanted in zip(
        *(r if isinstance(r, tuple) else [r] for r in (found, expected)), strict=True
    ):
        if isinstance(wanted, np.ndarray | np.generic):
            np.testing.assert_allclose(host(one), wanted, strict=True, **tolerances)
        else:
            assert (type(one), one) == (type(wanted), wanted)


def assert_like_numpy(xp, function, *arguments, **tolerances):
    """Twice, since the second call may be a replay."""
    fused = kiln.fuse(function)
    for _ in range(2):
        theirs = [xp(value) if isinstance(value, np.ndarray) else value for value in arguments]
        copies = deepcopy(arguments)
        assert_same(fused(*theirs), function(*copies), xp.host, **tolerances)
        assert_same(tuple(theirs), copies, xp.host, **tolerances)


def normal(*shape, dtype="float64"):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


@kiln.fuse
def softmax(x, temperature=1.0):
    e = np.exp((x - np.max(x, axis=-1, keepdims=True)) / temperature)
    return e / np.sum(e, axis=-1, keepdims=True)
