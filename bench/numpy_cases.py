"""Cases for numpy_functions.py on moving data, and on a loop that cannot be fused."""

import math
from typing import Any

import numpy as np

Array = Any


def transposed(x: Array) -> Array:
    return x.T.copy()


def symmetric_part(x: Array) -> Array:
    return (x + x.T) / 2


def periodic_laplacian(u: Array) -> Array:
    return np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) + np.roll(u, -1, 1) - 4 * u


def padded_blur(u: Array) -> Array:
    wide = np.pad(u, 1)
    return (wide[2:, 1:-1] + wide[:-2, 1:-1] + wide[1:-1, 2:] + wide[1:-1, :-2]) / 4


def smoothed_in_a_loop(x: Array) -> Array:
    y = x.copy()
    for k in range(1, len(x)):
        y[k] = 0.9 * y[k - 1] + 0.1 * x[k]
    return y


def square(rng: np.random.Generator, scale: int) -> tuple[Array]:
    side = math.isqrt(int(rng.integers(3000, 5000)) * scale)
    return (rng.random((side, side), np.float32),)


CASES = {
    **{
        f.__name__: (f, square)
        for f in (transposed, symmetric_part, periodic_laplacian, padded_blur)
    },
    "smoothed_in_a_loop": (smoothed_in_a_loop, lambda rng, scale: (rng.random(100 + scale),)),
}
