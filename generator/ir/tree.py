"""Typed expression trees. Nodes compare by identity: a named value is one shared node."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from .dtypes import DType, Number
from .folds import Fold
from .operators import Operator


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
    WORD = auto()
    """A number that comes with the launch."""
    LOAD = auto()
    """An element at an offset from the address `name`. Nothing checks the offset."""
    QUOTIENT = auto()
    """Of an index, by a divisor that is given as a multiplier and a shift."""
    CHECKED = auto()
    """An index into so many elements, which may count from their end. Out of range, it is 0 and
    raises the flag `name`."""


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

    # A node derives these from its arguments as it is made, so nothing recurses through a tree.
    varies: bool = field(init=False)
    """Whether it has a value for each element."""
    is_final: bool = field(init=False)
    """Whether it needs a finished reduction."""
    gathered: str = field(init=False)
    """One of the vectors that it gathers from, if any."""
    depth: int = field(init=False)
    """In operations. A name counts only where it merely renames."""

    def __post_init__(self) -> None:
        kind, args = self.kind, self.args
        names_a_value = self.is_named and not args[0].is_named
        gathered = (a.gathered for a in args if a.gathered)
        vars(self).update(
            varies=kind in _PER_ELEMENT or any(a.varies for a in args),
            is_final=kind in (Kind.FIELD, Kind.KEY) or any(a.is_final for a in args),
            gathered=self.name if kind is Kind.GATHER else next(gathered, ""),
            depth=max((a.depth + (not names_a_value) for a in args), default=0),
        )

    @property
    def is_named(self) -> bool:
        return self.kind in (Kind.LOCAL, Kind.LET)

    def unnamed(self) -> "Node":
        return self.args[0].unnamed() if self.is_named else self


@dataclass(frozen=True, eq=False)
class Total:
    """One use of a fold. Each list but `arguments` has a tree for each field."""

    fold: Fold
    t: DType
    uses_t: bool
    arguments: list[Node]
    terms: list[Node]
    identity: list[Node]
    left: list[Node]
    right: list[Node]
    combine: list[Node]
    """Of `left` and `right`."""
    fields: dict[str, Node]
    readings: dict[str, Node]
    """Of `fields`: a user's fields by name, or a built-in fold's result under no name."""
    is_exclusive: bool = False
    """Whether a scan stops before the element."""

    @property
    def is_running(self) -> bool:
        """Whether it scans its segment."""
        return any(field.kind is Kind.PREFIX for field in self.fields.values())

    @property
    def key(self) -> str:
        """The same for folds that compute the same, whichever table defines them."""
        if self.fold.domain:
            return self.fold.name
        return f"fold_{self.fold.digest}_{self.t.name if self.uses_t else ''}"


def walk(
    roots: Iterable[Node], children: Callable[[Node], Iterable[Node]] = lambda node: node.args
) -> Iterator[Node]:
    """Every node once, each after its arguments."""
    seen: set[Node] = set()
    path: list[tuple[Node | None, Iterator[Node]]] = [(None, iter(roots))]
    while path:
        node, rest = path[-1]
        if child := next((one for one in rest if one not in seen), None):
            seen.add(child)
            path.append((child, iter(children(child))))
            continue
        path.pop()
        if node:
            yield node


def has(roots: Iterable[Node], *kinds: Kind) -> bool:
    return any(node.kind in kinds for node in walk(roots))


def exactly_used(roots: Iterable[Node]) -> set[Node]:
    """The nodes whose whole value matters, not just the low bits of an integer."""
    used = {root.unnamed() for root in roots}
    for node in walk(list(used)):
        wrapping = node.operator.wrapping if node.operator else (0,) if node.is_named else ()
        used.update(a.unnamed() for k, a in enumerate(node.args) if k not in wrapping)
    return used
