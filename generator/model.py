"""The checked, frozen form of a table. Every family of expressions lowers to `Body`."""

from dataclasses import dataclass
from enum import StrEnum, auto
from functools import cached_property

from .dtypes import DType
from .operators import Fold
from .tree import Kind, Node, walk


class Role(StrEnum):
    LENGTH = auto()
    MATRIX = auto()
    TABLE = auto()
    INPUT = auto()
    INOUT = auto()
    SCALAR = auto()
    OUTPUT = auto()
    RESULT = auto()


@dataclass(frozen=True)
class Operand:
    name: str
    role: Role
    dtype: DType
    key_type: DType | None = None
    elementwise: bool = False
    gathered: bool = False
    multiplied: bool = False
    value: Node | None = None
    """What is written to it."""

    @property
    def is_read(self) -> bool:
        return self.elementwise and self.role in (Role.INPUT, Role.INOUT)

    @property
    def is_stored(self) -> bool:
        return self.role in (Role.INOUT, Role.OUTPUT)


@dataclass(frozen=True)
class Scan:
    fold: Fold
    inclusive: bool


@dataclass(frozen=True)
class Body:
    """A row for one value of T. Its operands stand in the order of its function's parameters."""

    t: DType
    suffix: str
    """The name of T, or nothing if the row does not depend on it."""
    operands: tuple[Operand, ...]
    scan: Scan | None = None
    keep: Node | None = None

    def having(self, *roles: Role) -> list[Operand]:
        return [operand for operand in self.operands if operand.role in roles]

    @property
    def matrix(self) -> Operand | None:
        return next(iter(self.having(Role.MATRIX)), None)

    @property
    def stores(self) -> list[Operand]:
        return [operand for operand in self.operands if operand.is_stored]

    @property
    def results(self) -> list[Operand]:
        """The scalars that the end of the launch computes."""
        return [operand for operand in self.having(Role.RESULT) if operand.value]

    @cached_property
    def roots(self) -> list[Node]:
        return [node for node in (self.keep, *(o.value for o in self.operands)) if node]

    @cached_property
    def totals(self) -> list[Node]:
        return [node for node in walk(self.roots) if node.kind is Kind.TOTAL]

    @property
    def widest(self) -> int:
        return max((o.dtype.size for o in self.operands if o.elementwise), default=4)

    @property
    def loaded(self) -> int:
        return sum(o.dtype.size for o in self.operands if o.is_read)


@dataclass(frozen=True)
class Kernel:
    """One specialisation of a row: a value of `KernelId`."""

    name: str
    skeleton: str
    type_name: str
    variant: str = ""
    size: int = 0
    """Threads per row, hack size, bucket size, or bytes of a sort's payload."""
    body: Body | None = None
    arguments: tuple[str, ...] = ()
    """The template arguments of a skeleton that takes no row."""

    @property
    def runs_on_cpu(self) -> bool:
        return self.skeleton != "csr_lanes"


@dataclass(frozen=True)
class Row:
    name: str
    family: str
    text: tuple[str, ...]
    """Its expressions as the table has them, for comments."""
    bodies: tuple[Body, ...]
    kernels: tuple[Kernel, ...]


@dataclass(frozen=True)
class Table:
    file_name: str
    namespace: str
    rows: tuple[Row, ...]

    @property
    def kernels(self) -> list[Kernel]:
        return [kernel for row in self.rows for kernel in row.kernels]
