"""Typed expression trees. Nodes compare by identity: a named value is one shared node."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING

from .dtypes import DType, Number
from .operators import Operator

if TYPE_CHECKING:
    from .model import Total


class Kind(Enum):
    LITERAL = auto()
    INDEX = auto()
    ELEMENT = auto()
    """Element i of the vector `name`."""
    SCALAR = auto()
    GATHER = auto()
    PRODUCT = auto()
    """Element i of the matrix times the vector `name`."""
    GET = auto()
    CONTAINS = auto()
    CALL = auto()
    WHERE = auto()
    CAST = auto()
    LOCAL = auto()
    """The value that a statement gave to `name`. It is evaluated whether or not it is needed."""
    LET = auto()
    """A name for a part of an expression, which means the same as that part written out."""
    ARGUMENT = auto()
    """A value that a fold's own expressions are given."""
    FIELD = auto()
    """A field of a finished fold."""
    VIEW = auto()
    """The same bits as another type."""
    LENGTH = auto()
    SEARCH = auto()
    """Where a value belongs in the sorted vector `name`; after its equals if `value` is set."""
    LOOP = auto()
    """Its arguments are the start and the stop of its counter, and then its terms."""
    COUNTER = auto()
    SEGMENT = auto()
    PLACE = auto()
    """An element's position in its segment."""
    PREFIX = auto()
    """A field of a fold of the segment so far."""
    KEY = auto()
    """The value that a finished run has throughout."""
    ENTRY = auto()
    """The value of one entry of matrix row i."""
    COLUMN = auto()
    NEIGHBOUR = auto()
    """The element of the vector `name` at that entry's column."""
    ACROSS = auto()
    """A field of a fold over those entries."""


_PER_ELEMENT = (Kind.INDEX, Kind.ELEMENT, Kind.PRODUCT, Kind.PLACE, Kind.PREFIX, Kind.ACROSS)


@dataclass(frozen=True)
class Loop:
    counter: "Node"
    total: "Total"
    reading: "Node"


@dataclass(frozen=True, eq=False)
class Node:
    kind: Kind
    dtype: DType
    args: tuple["Node", ...] = ()
    name: str = ""
    value: Number = 0
    operator: Operator | None = None
    loop: Loop | None = None

    @property
    def is_named(self) -> bool:
        return self.kind in (Kind.LOCAL, Kind.LET)

    @cached_property
    def varies(self) -> bool:
        """Whether it has a value for each element."""
        return self.kind in _PER_ELEMENT or any(a.varies for a in self.args)

    @cached_property
    def is_final(self) -> bool:
        """Whether it needs a finished reduction."""
        return self.kind in (Kind.FIELD, Kind.KEY) or any(a.is_final for a in self.args)

    @cached_property
    def gathered(self) -> str:
        """One of the vectors that it gathers from, if any."""
        if self.kind is Kind.GATHER:
            return self.name
        return next((a.gathered for a in self.args if a.gathered), "")

    @cached_property
    def depth(self) -> int:
        """In operations. A name counts only where it merely renames."""
        if self.is_named and not self.args[0].is_named:
            return self.args[0].depth
        return max((a.depth + 1 for a in self.args), default=0)

    def unnamed(self) -> "Node":
        return self.args[0].unnamed() if self.is_named else self


def walk(
    roots: Iterable[Node], children: Callable[[Node], Iterable[Node]] = lambda node: node.args
) -> Iterator[Node]:
    """Every node once, each after its arguments."""
    seen: set[Node] = set()

    def visit(node: Node) -> Iterator[Node]:
        if node not in seen:
            seen.add(node)
            for argument in children(node):
                yield from visit(argument)
            yield node

    for root in roots:
        yield from visit(root)


def has(roots: Iterable[Node], *kinds: Kind) -> bool:
    return any(node.kind in kinds for node in walk(roots))


def exactly_used(roots: Iterable[Node]) -> set[Node]:
    """The nodes whose whole value matters, not just the low bits of an integer."""
    used = {root.unnamed() for root in roots}
    for node in walk(list(used)):
        wrapping = node.operator.wrapping if node.operator else (0,) if node.is_named else ()
        used.update(a.unnamed() for k, a in enumerate(node.args) if k not in wrapping)
    return used
