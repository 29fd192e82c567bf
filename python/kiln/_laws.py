"""Tries a user's folds on samples, as a table's generated test does.

Kernels group and order the elements as they like, so a fold that breaks a law gives any value.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from . import _native
from ._types import NAMES, Array

Node = Any
"""Of generator/ir/tree.py."""
State = list[Array]
"""Each field of a fold, in each trial."""

TRIALS = 512
MOST_ACCIDENTS = 4
"""So many trials may fail where rounding has turned a comparison."""


def _bit_counter(count: Callable[[int, int], int]) -> Callable[[Array], Array]:
    def each(x: Array) -> Array:
        bits = 8 * x.itemsize
        return np.array([count(int(value) % 2**bits, bits) for value in x])

    return each


NOT_IN_NUMPY: dict[str, Callable[..., Array]] = {
    "fma": lambda a, b, c: a * b + c,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": np.vectorize(math.erf),
    "erfc": np.vectorize(math.erfc),
    "bitwise_count": _bit_counter(lambda x, _: x.bit_count()),
    "leading_zeros": _bit_counter(lambda x, bits: bits - x.bit_length()),
    "trailing_zeros": _bit_counter(lambda x, bits: (x & -x).bit_length() - 1 if x else bits),
    # As far as the laws go, one hash is as good as another.
    "philox_low": lambda key, counter: (key * 0x9E3779B97F4A7C15 ^ counter) * 0xD2511F53,
    "philox_high": lambda key, counter: (key * 0xD2511F53 ^ counter) * 0x9E3779B97F4A7C15,
}


class _Element:
    """Evaluates trees for one element of each trial. Whatever comes from memory is drawn."""

    def __init__(self, position: int, *, is_signed: bool, known: dict[Node, Array]) -> None:
        self._position, self._is_signed, self._known = position, is_signed, known

    def __call__(self, node: Node) -> Array:
        if node not in self._known:
            dtype = NAMES["f32" if node.dtype.kind == "half" else node.dtype.name]
            value = np.asarray(self._computed(node, dtype)).astype(dtype)
            self._known[node] = np.broadcast_to(value, TRIALS).copy()
        return self._known[node]

    def _computed(self, node: Node, dtype: str) -> Array:
        if node.operator:
            function = NOT_IN_NUMPY.get(node.operator.name) or getattr(np, node.operator.name)
            return function(*map(self, node.args))
        match node.kind.name:
            case "LITERAL":
                return np.array(node.value, dtype)
            case "WHERE":
                return np.where(*map(self, node.args))
            case "CAST" | "LET" | "LOCAL":
                return self(node.args[0])
            case "VIEW" if self(node.args[0]).itemsize == np.dtype(dtype).itemsize:
                return self(node.args[0]).view(dtype)
            case "INDEX" | "PLACE" | "COUNTER" | "COLUMN":
                return np.arange(TRIALS) % 7 + self._position
        return self._drawn(node)

    def _drawn(self, node: Node) -> Array:
        is_shared = node.kind.name in ("SCALAR", "LENGTH", "FIELD", "KEY", "SEGMENT")
        random = np.random.default_rng(
            [0 if is_shared else 1 + self._position, *node.name.encode()]
        )
        if node.dtype.kind == "bool":
            return random.integers(0, 2, TRIALS)
        is_real = not node.dtype.is_integer
        sizes = random.uniform(0.1, 2, TRIALS) if is_real else random.integers(1, 10, TRIALS)
        may_be_negative = self._is_signed and not is_shared and node.dtype.kind != "unsigned"
        return sizes * random.choice([-1, 1], TRIALS) if may_be_negative else sizes


def _differ(left: State, right: State) -> bool:
    wrong = np.zeros(TRIALS, bool)
    for a, b in zip(left, right, strict=True):
        if a.dtype.kind == "f":
            slack = math.sqrt(np.finfo(a.dtype).eps)
            wrong |= ~np.isclose(a, b, slack, slack) & ~np.isnan(a) & ~np.isnan(b)
        else:
            wrong |= a != b
    return bool(wrong.sum() > MOST_ACCIDENTS)


def _broken_law(total: Any) -> str | None:
    def state(trees: Sequence[Node], position: int = 0, *, is_signed: bool = True) -> State:
        return [*map(_Element(position, is_signed=is_signed, known={}), trees)]

    def combine(left: State, right: State) -> State:
        sides = dict(zip(total.left + total.right, left + right, strict=True))
        return [*map(_Element(0, is_signed=True, known=sides), total.combine)]

    a, b, c = (state(total.terms, position) for position in range(3))
    if _differ(combine(combine(a, b), c), combine(a, combine(b, c))):
        return "is not associative"
    if total.fold.commutes and _differ(combine(a, b), combine(b, a)):
        return "does not commute"
    # 0 is a fair identity for the greatest of sizes, so these samples are positive.
    identity, size = state(total.identity), state(total.terms, is_signed=False)
    if _differ(combine(identity, size), size) or _differ(combine(size, identity), size):
        return "does not leave a value unchanged beside its identity"
    return None


def _totals(body: Any) -> Iterator[Any]:
    yield from (*body.totals, *body.across)
    seen, waiting = set(), [*body.roots]
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            waiting += node.args
            if node.loop:
                yield node.loop.total


def check_laws(row: str, body: Any) -> None:
    for total in _totals(body):
        with np.errstate(all="ignore"):
            law = None if total.fold.domain else _broken_law(total)
        if law:
            raise _native.Error(
                f"{row}: the fold {total.fold.name} {law}, so its result would depend on how the "
                "work is split"
            )
