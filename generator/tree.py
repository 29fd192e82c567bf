"""Typed expression trees. Nodes compare by identity: a named value is one shared node."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from .dtypes import DType, Number
from .operators import Fold, Operator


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
    """The value that a statement gave to `name`."""
    TOTAL = auto()
    """A finished reduction."""


@dataclass(frozen=True, eq=False)
class Node:
    kind: Kind
    dtype: DType
    args: tuple["Node", ...] = ()
    name: str = ""
    value: Number = 0
    operator: Operator | None = None
    fold: Fold | None = None

    @cached_property
    def varies(self) -> bool:
        """Whether it has a value for each element."""
        per_element = self.kind in (Kind.INDEX, Kind.ELEMENT, Kind.PRODUCT)
        return per_element or (self.kind is not Kind.TOTAL and any(a.varies for a in self.args))

    @cached_property
    def is_final(self) -> bool:
        """Whether it needs a finished reduction."""
        return self.kind is Kind.TOTAL or any(a.is_final for a in self.args)

    @cached_property
    def size(self) -> int:
        """Its number of nodes, with every named value written out."""
        return 1 + sum(a.size for a in self.args)

    @cached_property
    def depth(self) -> int:
        return 1 + max((a.depth for a in self.args), default=0)

    def unnamed(self) -> "Node":
        return self.args[0].unnamed() if self.kind is Kind.LOCAL else self


def walk(roots: Iterable[Node], *, into_totals: bool = True) -> Iterator[Node]:
    """Every node once, each after its arguments."""
    seen: set[Node] = set()

    def visit(node: Node) -> Iterator[Node]:
        if node not in seen:
            seen.add(node)
            if into_totals or node.kind is not Kind.TOTAL:
                for argument in node.args:
                    yield from visit(argument)
            yield node

    for root in roots:
        yield from visit(root)
