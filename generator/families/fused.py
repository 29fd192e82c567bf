"""Several statements in one launch. What they read and write decides the skeleton."""

from ..dtypes import BOOL
from ..errors import RowError
from ..family import Shorthand
from ..folds import BUILT_IN
from ..keys import Keys
from ..lowering import Lowering
from ..model import Body, Role
from ..scope import Scope
from ..statements import run_body
from ..totals import apply
from ..tree import Kind, Node
from .map import MAP
from .reduce import REDUCE
from .spmv import SPMV


class Fused(Shorthand):
    section = "fused"

    def lower(self, keys: Keys, scope: Scope) -> Body:
        keys.allow("matrix", "table", "in", "inout", "scalars", "out", "body", "formats", "types")
        row = Lowering(keys, scope)
        run_body(row)
        has_results = any(operand.role is Role.RESULT for operand in row.operands)
        if has_results and not scope.totals:
            # Results are written by whoever finishes the folds, so there must be one.
            scope.totals.append(apply(BUILT_IN["any"], BOOL, [Node(Kind.LITERAL, BOOL)]))
        if scope.matrix:
            return row.finish(SPMV)
        if "formats" in keys.values:
            raise RowError("formats", "'formats' needs a matrix")
        return row.finish(REDUCE if has_results else MAP)


FUSED = Fused()
