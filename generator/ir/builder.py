"""Puts a body together from nodes, for a front end that has no text and no names."""

from dataclasses import dataclass, field, replace

from . import typed
from .bodies import completed
from .dtypes import F64, I64, U64, DType
from .model import Body, Operand, Role, Segments, Skeleton, Update
from .scatters import scatter
from .tree import Kind, Node, Total

_ORDER = (
    Role.LENGTH,
    Role.INPUT,
    Role.TARGET,
    Role.WIDTH,
    Role.SCALAR,
    Role.WORD,
    Role.OUTPUT,
    Role.RESULT,
)
"""Of a kernel's parameters. A scan's initial values follow the words."""


@dataclass
class BodyBuilder:
    """Each operand is declared with a `source`: whatever tells the caller how to fill it in."""

    operands: list[Operand] = field(default_factory=list)
    sources: dict[str, object] = field(default_factory=dict)
    totals: list[Total] = field(default_factory=list)
    updates: list[Update] = field(default_factory=list)
    segments: Segments | None = None
    _values: int = 0

    def _declare(self, operand: Operand, source: object) -> str:
        name = f"{operand.name}{len(self.operands)}"
        self.operands.append(replace(operand, name=name))
        self.sources[name] = source
        return name

    def named(self, value: Node) -> Node:
        self._values += 1
        return typed.named(f"v{self._values}", value)

    def element(self, dtype: DType, source: object) -> Node:
        return Node(Kind.ELEMENT, dtype, name=self.vector(dtype, source))

    def vector(self, dtype: DType, source: object) -> str:
        return self._declare(Operand("x", Role.INPUT, dtype), source)

    def scalar(self, dtype: DType, source: object) -> Node:
        """One element in the device's memory."""
        return Node(
            Kind.SCALAR, dtype, name=self._declare(Operand("s", Role.SCALAR, dtype), source)
        )

    def word(self, dtype: DType, source: object) -> Node:
        return Node(Kind.WORD, dtype, name=self._declare(Operand("w", Role.WORD, dtype), source))

    def address(self, dtype: DType, source: object) -> str:
        pointer = f"const Stored<{dtype.name}>*"
        return self._declare(Operand("p", Role.WORD, U64, pointer=pointer), source)

    def fault_flag(self, source: object) -> str:
        return self._declare(Operand("fault", Role.WORD, U64, pointer="volatile u32*"), source)

    def load(self, address: str, dtype: DType, offset: Node) -> Node:
        return Node(Kind.LOAD, dtype, (typed.integer(offset, "an offset"),), address)

    def checked(self, index: Node, size: Node, flag: str) -> Node:
        return Node(Kind.CHECKED, size.dtype, (typed.cast(index, I64), size), flag)

    def divided(self, index: Node, divisor: int) -> Node:
        """The divisor is 2 or more, and comes with the launch. Its words are their own sources."""
        bits, shift = 8 * index.dtype.size, (divisor - 1).bit_length() - 1
        multiplier = self.word(U64, (1 << bits + shift) // divisor + 1)
        return Node(Kind.QUOTIENT, index.dtype, (index, multiplier, self.word(U64, shift)))

    def cut(self, kind: str, width: int, is_fixed: bool = False) -> None:
        """Into rows or columns of that width."""
        name = self._declare(Operand("width", Role.WIDTH, I64), width)
        self.segments = Segments(kind, name, width if is_fixed else 0)

    def store(self, value: Node, source: object, place: Node | None = None) -> None:
        """A value for each element."""
        output = Operand("y", Role.OUTPUT, value.dtype, elementwise=True, value=value, place=place)
        self._declare(output, source)

    def end(self, value: Node | None, source: object) -> None:
        """A value for each segment, or for the whole launch. None stands for a select's count."""
        role = Role.OUTPUT if self.segments else Role.RESULT
        self._declare(Operand("y", role, value.dtype if value else I64, value=value), source)

    def target(self, dtype: DType, source: object) -> str:
        return self._declare(Operand("t", Role.TARGET, dtype), source)

    def scatter(self, target: str, how: str, place: Node, value: Node, *guards: Node) -> None:
        self.updates.append(scatter(target, how, place, value, guards))

    def initial(self, total: Total, source: object) -> None:
        """The values that a scan starts from, which the caller may leave out."""
        for field_ in total.fields.values():
            self._declare(Operand("init", Role.SCALAR, field_.dtype, optional=True), source)

    def finish(self, family: Skeleton, keep: Node | None = None, kind: str = "") -> Body:
        order = {role: k for k, role in enumerate(_ORDER)}
        operands = sorted(
            self.operands, key=lambda o: (order[Role.WORD if o.optional else o.role], o.optional)
        )
        totals, updates = tuple(self.totals), tuple(self.updates)
        return completed(
            Body(family, F64, "", tuple(operands), totals, keep, kind, updates, self.segments)
        )
