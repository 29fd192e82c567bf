"""What Python's array compiler takes from the generator. It imports no templates."""

from .families.columns import COLUMNS
from .families.family import Context, kernels_of
from .families.fused import FUSED
from .families.grid import GRID, SHORT
from .families.map import MAP
from .families.reduce import REDUCE
from .families.scan import SCAN
from .families.scatter import SCATTER
from .families.search import SEARCH
from .families.segments import SEGMENTS
from .families.select import SELECT
from .ir import typed
from .ir.builder import BodyBuilder
from .ir.dtypes import ALL_TYPES, BOOL, F32, I32, I64, U8, DType
from .ir.folds import BUILT_IN
from .ir.model import Body, Role, Row, Skeleton
from .ir.tree import Kind, Node, Total
from .language.keys import Keys
from .language.totals import apply
from .printers.structs import body_structs
from .printers.table_text import NotARowError, table_text

__all__ = [
    "ALL_TYPES",
    "BOOL",
    "COLUMNS",
    "F32",
    "GRID",
    "I32",
    "I64",
    "MAP",
    "REDUCE",
    "SCAN",
    "SCATTER",
    "SEARCH",
    "SEGMENTS",
    "SELECT",
    "SHORT",
    "U8",
    "Body",
    "BodyBuilder",
    "DType",
    "Kind",
    "Node",
    "NotARowError",
    "Role",
    "Skeleton",
    "Total",
    "fold",
    "identity_of",
    "row_of",
    "table_text",
    "typed",
]


def fold(name: str, value: Node, position: Node, kind: Kind = Kind.FIELD) -> Total:
    """A built-in one. `position` is what argmin gives."""
    return apply(BUILT_IN[name], value.dtype, [value], position, kind)


def identity_of(body: Body) -> str:
    """The same for bodies that compile to the same kernel."""
    return repr((body.family.folder, body_structs(body)))


def row_of(body: Body) -> Row:
    kernels = kernels_of("fused", body, Keys({}), Context((), BUILT_IN))
    return Row("fused", FUSED, (), (body,), tuple(kernels))
