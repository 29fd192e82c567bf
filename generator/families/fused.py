"""Several statements in one launch. What they read and write decides the skeleton."""

from ..errors import RowError
from ..ir.dtypes import BOOL
from ..ir.folds import BUILT_IN
from ..ir.model import Body, Role
from ..ir.tree import Kind, Node
from ..language.expression import Builder
from ..language.keys import Keys
from ..language.lowering import Lowering
from ..language.scope import Scope
from ..language.statements import run_body
from ..language.totals import apply
from ..language.updates import scattered_names
from .columns import COLUMNS
from .family import Shorthand
from .grid import GRID
from .map import MAP
from .reduce import REDUCE
from .scatter import SCATTER
from .search import finish_map
from .segments import SEGMENTS
from .spmv import SPMV

_KEYS = (
    "matrix",
    "table",
    "segments",
    "in",
    "inout",
    "scalars",
    "out",
    "body",
    "formats",
    "types",
    "key_types",
)


class Fused(Shorthand):
    section = "fused"

    def lower(self, keys: Keys, scope: Scope) -> Body:
        keys.allow(*_KEYS)
        statements = Builder(scope, "body").statements(keys.text("body"))
        row = Lowering(keys, scope, scattered=scattered_names(statements))
        run_body(row)
        sources = {"a matrix": scope.matrix, "segments": scope.segments, "scatters": row.updates}
        if len(found := [name for name, present in sources.items() if present]) > 1:
            raise RowError(None, f"a row cannot have both {found[0]} and {found[1]}; use two rows")
        if "formats" in keys.values and not scope.matrix:
            raise RowError("formats", "'formats' needs a matrix")
        if scope.segments and scope.segments.kind in ("columns", "tiles"):
            return (COLUMNS if scope.segments.kind == "columns" else GRID).finish(row)
        if scope.segments:
            is_map = scope.segments.kind == "width" and not scope.totals
            return (GRID if is_map else SEGMENTS).finish(row)
        has_results = any(operand.role is Role.RESULT for operand in row.operands)
        if has_results and not scope.totals:
            # Results are written by whoever finishes the folds, so there must be one.
            scope.totals.append(apply(BUILT_IN["any"], BOOL, [Node(Kind.LITERAL, BOOL)]))
        if scope.matrix:
            return row.finish(SPMV)
        if row.updates:
            return row.finish(SCATTER)
        return row.finish(REDUCE) if has_results else finish_map(row, MAP)


FUSED = Fused()
