"""Lowers a `body` of statements."""

import ast
from dataclasses import replace

from ..errors import RowError, unknown
from ..ir import typed
from ..ir.bodies import output, result
from ..ir.dtypes import DType
from ..ir.model import Operand, Role
from ..ir.scatters import conflict
from ..ir.tree import Kind, Node, walk
from .lowering import Lowering
from .row_builder import RowBuilder, fold_call
from .totals import apply_in_row, reading
from .updates import is_scatter, read_updates


class BodyBuilder(RowBuilder):
    """Builds the expressions of a body, in which folds can be called."""

    def compound(self, node: ast.expr, hint: DType | None) -> Node:
        name, args, field = fold_call(node)
        scope = self.scope
        if any(isinstance(arg, ast.GeneratorExp) for arg in args):
            return super().compound(node, hint)
        if name in scope.folds:
            key = None if field else self._key_of_run(name, args)
            return key or reading(
                self, apply_in_row(self, scope.folds[name], args, node), field, node
            )
        if scope.segments and name.startswith("cum") and name[3:] in scope.folds:
            total = apply_in_row(self, scope.folds[name[3:]], args, node, Kind.PREFIX)
            return reading(self, total, field, node)
        return super().compound(node, hint)

    def _key_of_run(self, name: str, args: list[ast.expr]) -> Node | None:
        """Equal integers are the same, so the first key of a run needs no fold."""
        segments = self.scope.segments
        if (
            segments
            and segments.kind == "runs"
            and name == "first"
            and self.scope.folds[name].domain
        ):
            dtype = self.scope.gatherable[segments.by]
            if dtype.is_integer and [ast.unparse(arg) for arg in args] == [segments.by]:
                return Node(Kind.KEY, dtype, name=segments.by)
        return None


def _scatter(row: Lowering, builder: BodyBuilder, statement: ast.stmt) -> None:
    for update in read_updates(builder, statement):
        if message := conflict(row.updates, update, is_table=update.target in row.scope.tables):
            builder.fail(statement, message)
        row.updates.append(update)


def _assign(row: Lowering, builder: BodyBuilder, statement: ast.stmt) -> Node:
    """Binds the statement's name in the row's scope."""
    inout = {operand.name: operand.dtype for operand in row.operands if operand.role is Role.INOUT}
    name, expression = builder.assignment(statement)
    if name not in inout:
        if any(operand.name == name for operand in row.operands):
            builder.fail(statement, f"{name!r} cannot be assigned; only 'inout' vectors can")
        row.check_name("body", name, statement.lineno - 1)
    value = builder.build(expression, inout.get(name))
    if name in inout and value.dtype is not inout[name]:
        builder.fail(statement, f"{name!r} takes one {inout[name].name} for each element")
    if name in inout and value.is_final:
        builder.require_width(statement, f"{name!r} takes one {inout[name].name} for each element")
    row.scope.values[name] = typed.named(name, value)
    return row.scope.values[name]


def _out(row: Lowering, name: str, value: Node) -> Operand:
    if row.scope.segments:
        return replace(output(name, value), elementwise=value.varies or not value.is_final)
    return (output if value.varies else result)(name, value)


def run_body(row: Lowering) -> None:
    """Gives each of `inout` and `out` the last value that the body assigns to it."""
    builder = BodyBuilder(row.scope, "body")
    assigned: list[tuple[Node, int]] = []
    for statement in builder.statements(row.keys.text("body")):
        if is_scatter(statement):
            _scatter(row, builder, statement)
        else:
            assigned.append((_assign(row, builder, statement), statement.lineno - 1))
    last = {node.name: node for node, _ in assigned}
    for k, operand in enumerate(row.operands):
        if operand.role is Role.INOUT:
            if operand.name not in last:
                raise RowError("inout", f"{operand.name!r} is never assigned; list it under 'in'")
            row.operands[k] = replace(operand, value=last[operand.name])
    for name in row.keys.texts("out"):
        if name not in last:
            raise RowError("out", unknown("result", name, last))
        row.add("out", _out(row, name, last[name]))
    written = [operand.value for operand in row.operands if operand.value]
    written += [root for update in row.updates for root in update.roots]
    if not written:
        raise RowError(None, "the row writes nothing; list its results under 'out' or 'inout'")
    totals = row.scope.totals + row.scope.across
    used = set(walk([*written, *(term for total in totals for term in total.terms)]))
    for node, line in assigned:
        if node not in used:
            raise RowError("body", f"{node.name!r} is never used; list it under 'out'", line)
