"""The names that a row's expressions can use, for one value of T."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .dtypes import ALL_TYPES, DType
from .errors import RowError, unknown
from .folds import Fold
from .model import Total
from .tree import Node


@dataclass
class Scope:
    t: DType
    values: dict[str, Node] = field(default_factory=dict)
    folds: Mapping[str, Fold] = field(default_factory=dict)
    gatherable: dict[str, DType] = field(default_factory=dict)
    matrix: str | None = None
    table: tuple[str, DType, DType] | None = None
    has_position: bool = True

    # What the expressions have used so far.
    uses_t: bool = False
    product: Node | None = None
    totals: list[Total] = field(default_factory=list)

    def dtype(self, name: str) -> DType | None:
        self.uses_t |= name == "T"
        return self.t if name == "T" else ALL_TYPES.get(name)

    def named_type(self, key: str, name: str) -> DType:
        if dtype := self.dtype(name):
            return dtype
        raise RowError(key, unknown("type", name, [*ALL_TYPES, "T"]))

    def declaration(self, key: str, text: str) -> tuple[str, DType]:
        """Reads "name" or "name: type"."""
        name, colon, type_name = (part.strip() for part in text.partition(":"))
        return name, self.named_type(key, type_name if colon else "T")
