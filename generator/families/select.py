"""The elements for which a predicate holds, in order, and their count."""

from ..errors import RowError
from ..ir.bodies import output
from ..ir.dtypes import BOOL, I64
from ..ir.model import Body, Operand, Role
from ..ir.tree import Node
from ..language.keys import Keys
from ..language.lowering import COMMON_KEYS, Lowering
from ..language.row_builder import RowBuilder
from ..language.scope import Scope
from ..printers.printer import block
from ..printers.reference import expectations, returning
from .family import ExpressionFamily, Shorthand

MAX_COLUMNS = 8


def _add_columns(row: Lowering, columns: dict[str, object]) -> None:
    if not 0 < len(columns) <= MAX_COLUMNS:
        raise RowError("expr", f"a select keeps 1 to {MAX_COLUMNS} columns")
    for name, text in columns.items():
        row.check_name("expr", name)
        if not isinstance(text, str):
            raise RowError("expr", f"the column {name!r} must be a string")
        # A column may be named after an input, but its parameter may not.
        parameter = name
        while any(operand.name == parameter for operand in row.operands):
            parameter = f"kept_{parameter}"
        value = RowBuilder(row.scope, "expr").expression(text)
        row.operands.append(output(parameter, value, field=name))


class Select(Shorthand, ExpressionFamily):
    section = folder = "select"

    def lower(self, keys: Keys, scope: Scope) -> Body:
        keys.allow(*COMMON_KEYS, "keep")
        columns = keys.required("expr")
        row = Lowering(keys, scope, ("count",) if isinstance(columns, dict) else ("count", "out"))
        keep = row.expression("keep")
        if keep.dtype is not BOOL:
            raise RowError("keep", f"'keep' is {keep.dtype.name}, not bool; write a comparison")
        if isinstance(columns, dict):
            _add_columns(row, columns)
        else:
            row.operands.append(output("out", row.expression("expr")))
        row.operands.append(Operand("count", Role.RESULT, I64))
        return row.finish(self, keep=keep)

    def reference(self, body: Body) -> list[str]:
        assert body.keep
        kept = expectations(body, body.stores, "place")
        return [
            *block("const auto keep = [&](Index i) {", returning(body, [body.keep], "{}"), "};"),
            *block("count_.expect(0, judge.select(keep, [&](Index i, Index place) {", kept, "}));"),
        ]

    def form(self, body: Body) -> tuple[str, list[Node]] | None:
        assert body.keep
        return "select", [*body.written.values(), body.keep]


SELECT = Select()
