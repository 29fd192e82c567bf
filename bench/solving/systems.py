"""Synthetic linear systems, whose shapes and coefficients are drawn from a seed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise, product
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.ndimage import gaussian_filter

Random = np.random.Generator
Array = Any


@dataclass(frozen=True)
class System:
    name: str
    A: Any
    b: Array
    modes: Array = None
    comm: Any = None
    """If it is set, the arrays have only this rank's rows, which start at `first`."""
    first: int = 0

    @property
    def node_size(self) -> int:
        return 1 if self.modes is None else 3

    def residual_of(self, x: Array) -> float:
        """Relative to b."""
        whole = x if self.comm is None else np.concatenate(self.comm.allgather(x))
        squares = np.array([np.sum((self.b - self.A @ whole) ** 2), np.sum(self.b**2)])
        off, size = squares if self.comm is None else self.comm.allreduce(squares)
        return float(np.sqrt(off / size))

    def shuffled(self, seed: int) -> "System":
        """With its nodes in a random order."""
        nodes = np.random.default_rng(seed).permutation(len(self.b) // self.node_size)
        order = (nodes[:, None] * self.node_size + np.arange(self.node_size)).ravel()
        A = self.A[order][:, order].sorted_indices()
        return System(
            self.name, A, self.b[order], None if self.modes is None else self.modes[order]
        )

    def shares(self, count: int) -> list["System"]:
        """Even ones, of whole nodes."""
        starts = len(self.b) // self.node_size * np.arange(count + 1) // count * self.node_size
        return [
            System(
                self.name,
                self.A[rows],
                self.b[rows],
                None if self.modes is None else self.modes[rows],
                first=rows.start,
            )
            for rows in (slice(int(start), int(end)) for start, end in pairwise(starts))
        ]


def _shape(rng: Random, size: float, axes: int) -> tuple[int, ...]:
    stretch = rng.uniform(0.7, 1.4, axes)
    sides = stretch * (size / stretch.prod()) ** (1 / axes)
    return tuple(max(3, round(side)) for side in sides)


def _across(lines: list[Any]) -> Any:
    return reduce(lambda left, right: sp.kron(left, right, "csr"), lines)


def _diffusion(conductivity: Array, along: Array) -> Any:
    """Finite volumes, with zero beyond the walls. A face has the harmonic mean of its cells."""
    shape, parts = conductivity.shape, []
    for axis, side in enumerate(shape):
        lines = [sp.eye(length) for length in shape]
        lines[axis] = sp.eye(side + 1, side) - sp.eye(side + 1, side, k=-1)
        jumps = _across(lines)
        faces = along[axis] * 2 / (abs(jumps) @ (1 / conductivity.ravel()))
        parts.append(jumps.T @ sp.diags(faces) @ jumps)
    return sum(parts)


def _gradient_products(shape: tuple[int, ...], k: int, m: int) -> Any:
    """The integrals of the k-th derivative of one multilinear element times the m-th of another."""
    lines = []
    for axis, side in enumerate(shape):
        low, high = sp.eye(side - 1, side), sp.eye(side - 1, side, k=1)
        slope, mean = high - low, (high + low) / 2
        line = (slope if axis == k else mean).T @ (slope if axis == m else mean)
        lines.append(line if axis in (k, m) else line + slope.T @ slope / 12)
    return _across(lines)


def _inside(shape: tuple[int, ...]) -> Array:
    return np.flatnonzero(np.pad(np.ones([side - 2 for side in shape]), 1))


def uniform(rng: Random, size: float, axes: int) -> Any:
    return _diffusion(np.ones(_shape(rng, size, axes)), rng.uniform(0.8, 1.25, axes))


def patches(rng: Random, size: float, axes: int) -> Any:
    shape, count = _shape(rng, size, axes), int(rng.integers(4, 20))
    values = np.where(
        rng.random([count] * axes) < rng.uniform(0.15, 0.5), 10 ** rng.uniform(2, 4.5), 1
    )
    cells = np.ix_(*(np.arange(side) * count // side for side in shape))
    return _diffusion(values[cells], np.ones(axes))


def porous(rng: Random, size: float, axes: int) -> Any:
    """A log-normal conductivity, which varies over a few cells or many."""
    field = gaussian_filter(rng.standard_normal(_shape(rng, size, axes)), 2 ** rng.uniform(-1, 3))
    return _diffusion(np.exp(rng.uniform(1, 3) * field / field.std()), np.ones(axes))


def stretched(rng: Random, size: float, axes: int) -> Any:
    along = rng.permutation([1, *10 ** rng.uniform(-4, -1, axes - 1)])
    return _diffusion(np.ones(_shape(rng, size, axes)), along)


def _tensor_elements(shape: tuple[int, ...], tensor: Array) -> Any:
    pairs = product(range(len(shape)), repeat=2)
    whole = sum(tensor[k, m] * _gradient_products(shape, k, m) for k, m in pairs if tensor[k, m])
    return sp.csr_matrix(whole)[_inside(shape)][:, _inside(shape)]


def elements(rng: Random, size: float, axes: int) -> Any:
    """Bilinear or trilinear, on bricks."""
    return _tensor_elements(_shape(rng, size, axes), np.diag(rng.uniform(0.5, 2, axes)))


def rotated(rng: Random, size: float, axes: int) -> Any:
    direction = rng.standard_normal(axes)
    strong = np.outer(direction, direction) / (direction @ direction)
    return _tensor_elements(
        _shape(rng, size, axes), strong + 10 ** rng.uniform(-3, -1.5) * np.eye(axes)
    )


def triangles(rng: Random, size: float, axes: int) -> Any:
    """Linear elements on a shaken grid, whose squares are cut either way at random."""
    shape = _shape(rng, size, axes)
    points = np.indices(shape).reshape(2, -1).T + rng.uniform(-0.22, 0.22, (np.prod(shape), 2))
    first = np.arange(len(points)).reshape(shape)[:-1, :-1].reshape(-1, 1)
    around = np.array([0, 1, shape[1] + 1, shape[1]])
    turn = rng.integers(0, 2, first.shape)
    corners = np.vstack([first + around[(turn + half) % 4] for half in ([0, 1, 2], [2, 3, 0])])
    edges = points[np.roll(corners, 1, 1)] - points[np.roll(corners, -1, 1)]
    areas = abs(edges[:, 0, 0] * edges[:, 1, 1] - edges[:, 0, 1] * edges[:, 1, 0]) / 2
    local = np.einsum("tik,tjk->tij", edges, edges) / (4 * areas[:, None, None])
    places = (np.repeat(corners, 3, 1).ravel(), np.tile(corners, 3).ravel())
    return sp.csr_matrix((local.ravel(), places))[_inside(shape)][:, _inside(shape)]


def elasticity(rng: Random, size: float) -> tuple[Any, Array]:
    """A beam of trilinear bricks, clamped at one end, and the motions of a rigid body."""
    length = rng.uniform(2, 5)
    side = max(3, round((size / 3 / length) ** (1 / 3)))
    shape, ratio = (round(side * length), side, side), rng.uniform(0.2, 0.35)
    unit, parts = np.eye(3), []
    for k, m in product(range(3), repeat=2):
        pair = np.outer(unit[k], unit[m])
        block = 2 * ratio / (1 - 2 * ratio) * pair + pair.T + (k == m) * unit
        parts.append(sp.kron(_gradient_products(shape, k, m), sp.csr_matrix(block), "csr"))
    free = slice(3 * side * side, None)
    points = np.indices(shape).reshape(3, -1).T
    motions = [np.tile(axis, (len(points), 1)) for axis in unit] + [
        np.cross(axis, points) for axis in unit
    ]
    return sp.csr_matrix(sum(parts))[free, free], np.column_stack([m.ravel() for m in motions])[
        free
    ]


SCALAR: dict[str, tuple[Callable[[Random, float, int], Any], int]] = {
    f"{make.__name__}{axes}d": (make, axes)
    for make in (uniform, patches, porous, stretched, elements, rotated, triangles)
    for axes in (2, 3)
    if axes == 2 or make not in (rotated, triangles)
}
NAMES = [*SCALAR, "elasticity3d"]


def drawn(name: str, seed: int, least: float, most: float) -> System:
    """Its unknowns are spread evenly in their logarithm."""
    rng = np.random.default_rng([seed, NAMES.index(name)])
    size = least * (most / least) ** rng.random()
    if name in SCALAR:
        make, axes = SCALAR[name]
        matrix, modes = make(rng, size, axes), None
    else:  # Its rows are ten times as long.
        matrix, modes = elasticity(rng, 0.4 * size)
    matrix = sp.csr_matrix(matrix)
    matrix.sum_duplicates()
    return System(name, matrix, rng.standard_normal(matrix.shape[0]), modes)
