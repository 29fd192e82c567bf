"""The names that a row's expressions can use, for one value of T."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..errors import RowError, unknown
from ..ir.dtypes import ALL_TYPES, I64, DType
from ..ir.folds import Fold
from ..ir.model import Segments
from ..ir.tree import Kind, Node, Total


@dataclass
class Scope:
    t: DType
    values: dict[str, Node] = field(default_factory=dict)
    records: dict[str, dict[str, Node]] = field(default_factory=dict)
    """The fields of each fold's result that has been given a name."""
    folds: Mapping[str, Fold] = field(default_factory=dict)
    gatherable: dict[str, DType] = field(default_factory=dict)
    matrix: str | None = None
    entry: Node | None = None
    """A value of the matrix, if the row walks its entries. A product is then such a fold too."""
    is_in_loop: bool = False
    tables: dict[str, tuple[DType, DType]] = field(default_factory=dict)
    targets: dict[str, DType] = field(default_factory=dict)
    """The vectors that the body scatters to."""
    segments: Segments | None = None
    position: Node | None = field(default_factory=lambda: Node(Kind.INDEX, I64))
    """The value of `i`, if there is one."""
    k: DType | None = None
    numbers: Mapping[str, type] = field(default_factory=dict)
    """Scalars that are Python's int or float. Each is used once, and typed as a literal is."""

    # What the expressions have used so far.
    typed_numbers: dict[str, Node] = field(default_factory=dict)
    uses_t: bool = False
    product: Node | None = None
    totals: list[Total] = field(default_factory=list)
    across: list[Total] = field(default_factory=list)
    """The folds over the entries of matrix row i."""
    folded_products: dict[str, Node] = field(default_factory=dict)

    def dtype(self, name: str) -> DType | None:
        self.uses_t |= name == "T"
        return {"T": self.t, "K": self.k}.get(name, ALL_TYPES.get(name))

    def named_type(self, key: str, name: str) -> DType:
        if dtype := self.dtype(name):
            return dtype
        raise RowError(key, unknown("type", name, [*ALL_TYPES, "T"]))

    def declaration(self, key: str, text: str) -> tuple[str, DType]:
        """Reads "name" or "name: type"."""
        name, colon, type_name = (part.strip() for part in text.partition(":"))
        return name, self.named_type(key, type_name if colon else "T")
