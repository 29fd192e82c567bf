"""The checked, frozen form of a table. Every family of expressions lowers to `Body`."""

from dataclasses import dataclass
from enum import StrEnum, auto
from functools import cached_property
from typing import Protocol

from .dtypes import DType
from .tree import Node, Total


class Role(StrEnum):
    LENGTH = auto()
    MATRIX = auto()
    TABLE = auto()
    INPUT = auto()
    INOUT = auto()
    SCALAR = auto()
    OUTPUT = auto()
    RESULT = auto()
    TARGET = auto()
    OFFSETS = auto()
    WIDTH = auto()
    WORD = auto()


@dataclass(frozen=True)
class Operand:
    name: str
    role: Role
    dtype: DType
    key_type: DType | None = None
    elementwise: bool = False
    gathered: bool = False
    multiplied: bool = False
    wraps: bool = False
    """Of an integer scalar: only its low bits matter."""
    optional: bool = False
    """Of a scalar that its family reads, and that the caller may leave out."""
    value: Node | None = None
    """What is written to it."""
    field: str = ""
    """Its name in a struct of results, if that is another."""
    searched: bool = False
    indexed: bool = False
    """Whether it is read as x[k], which can be out of range."""
    update: str = ""
    """What scatters do to a target or table: a value of abi::Update."""
    pointer: str = ""
    """Of a word that is an address: its C++ type."""
    place: Node | None = None
    """Of an output of a grid: the offset of each element, if that is not its position."""

    @property
    def is_read(self) -> bool:
        return self.elementwise and self.role in (Role.INPUT, Role.INOUT)

    @property
    def is_stored(self) -> bool:
        return self.elementwise and self.role in (Role.INOUT, Role.OUTPUT)

    @property
    def is_shared(self) -> bool:
        """Whether every element sees all of it."""
        is_familys = self.optional or self.update
        return self.gathered or (
            self.role in (Role.TABLE, Role.SCALAR, Role.WORD) and not is_familys
        )


@dataclass(frozen=True)
class Update:
    """One scatter: to an element of a vector, or to a key of a hash table."""

    target: str
    how: str
    place: Node
    value: Node
    guards: tuple[Node, ...]

    @property
    def roots(self) -> list[Node]:
        return [*self.guards, self.place, self.value]


@dataclass(frozen=True)
class Segments:
    kind: str
    """width, tiles, columns, offsets or runs."""
    by: str
    """The operand that says where they end."""
    known_width: int = 0
    """If it is not 0, the row is only ever launched with this width."""
    further_keys: tuple[str, ...] = ()
    """Inputs beside `by` whose change ends a run."""


@dataclass(frozen=True)
class Struct:
    """A C++ struct that a skeleton is instantiated with."""

    head: str
    members: list[str]
    functions: dict[str, list[str]]


class Skeleton(Protocol):
    """What the printers ask of the family whose kernels run a body: see families/family.py."""

    folder: str

    def reference(self, body: "Body") -> list[str]: ...
    def members(self, body: "Body") -> list[str]: ...
    def form(self, body: "Body") -> tuple[str, list[Node]] | None: ...
    def staged(self, body: "Body") -> str: ...
    def structs(self, body: "Body") -> list[Struct] | None: ...


class Section(Protocol):
    """What they ask of the family that a table names."""

    section: str
    folder: str

    def declarations(self, row: "Row") -> list[str]: ...


@dataclass(frozen=True)
class Body:
    """A row for one value of T. Its operands stand in the order of its function's parameters."""

    family: Skeleton
    t: DType
    suffix: str
    """The name of T, or nothing if the row does not depend on it."""
    operands: tuple[Operand, ...]
    totals: tuple[Total, ...] = ()
    keep: Node | None = None
    kind: str = ""
    """Whether a scan is "inclusive" or "exclusive", or a grid is "short"."""
    updates: tuple[Update, ...] = ()
    segments: Segments | None = None
    key_suffix: str = ""
    """The name of K, unless that is the row's first."""
    across: tuple[Total, ...] = ()
    """The folds over the entries of matrix row i."""

    @property
    def label(self) -> str:
        """What tells it from the row's other bodies."""
        return "_".join(filter(None, (self.key_suffix, self.suffix)))

    @property
    def struct_name(self) -> str:
        return f"Body{self.label.upper()}"

    def having(self, *roles: Role) -> list[Operand]:
        return [operand for operand in self.operands if operand.role in roles]

    @cached_property
    def written(self) -> dict[str, Node]:
        """Vectors before scalars, as they are packed."""
        operands = self.having(Role.INOUT, Role.OUTPUT) + self.having(Role.RESULT)
        return {operand.name: operand.value for operand in operands if operand.value}

    @cached_property
    def stores(self) -> dict[str, Node]:
        """What each element writes."""
        vectors = {operand.name for operand in self.operands if operand.is_stored}
        written = self.written.items()
        return {k: v for k, v in written if k in vectors and (self.segments or not v.is_final)}

    @cached_property
    def endings(self) -> dict[str, Node]:
        """What is written once the folds are finished."""
        return {name: value for name, value in self.written.items() if name not in self.stores}

    @property
    def terms(self) -> list[Node]:
        return [term for total in self.totals for term in total.terms]

    @property
    def entry_terms(self) -> list[Node]:
        return [term for total in self.across for term in total.terms]

    @property
    def roots(self) -> list[Node]:
        scattered = [root for update in self.updates for root in update.roots]
        terms = [*self.terms, *self.entry_terms]
        places = [operand.place for operand in self.operands]
        return [*self.written.values(), *terms, *scattered, *filter(None, [self.keep, *places])]

    @property
    def is_ordered(self) -> bool:
        return not all(total.fold.commutes for total in self.totals)


def joined(*parts: str) -> str:
    """The name of a kernel or a function."""
    return "_".join(part for part in parts if part)


@dataclass(frozen=True)
class Entry:
    """A GPU function, named after its kernel."""

    bounds: str
    parameters: str
    call: str
    suffix: str = ""


@dataclass(frozen=True)
class Kernel:
    """One specialisation of a row: a value of `KernelId`."""

    name: str
    skeleton: str
    """Its record in C++ is SKELETON_family."""
    type_name: str
    gpu: tuple[Entry, ...]
    cpu: tuple[str, ...]
    """The statements of its CPU entry point, which has `job` and `operands`."""
    variant: str = ""
    size: int = 0
    """What tells its family's variants apart, such as a hack size."""
    body: Body | None = None
    widest: int = 0
    """Without a body: the bytes of its keys."""


@dataclass(frozen=True)
class Row:
    name: str
    family: Section
    text: tuple[str, ...]
    """Its expressions as the table has them, for comments."""
    bodies: tuple[Body, ...]
    kernels: tuple[Kernel, ...]


@dataclass(frozen=True)
class Table:
    file_name: str
    namespace: str
    rows: tuple[Row, ...]
    exports: tuple[Total, ...] = ()
    """The folds that chains can use, once for each type."""

    @property
    def is_internal(self) -> bool:
        """Whether it holds the library's own rows, which no program sees."""
        return self.namespace == "kiln_internal"

    @property
    def kernels(self) -> list[Kernel]:
        return [kernel for row in self.rows for kernel in row.kernels]
