"""Lowers a `body` of statements."""

import ast
from dataclasses import replace

from ..errors import RowError, unknown
from ..ir import typed
from ..ir.bodies import output, result
from ..ir.dtypes import DType
from ..ir.folds import Fold
from ..ir.model import Operand, Role
from ..ir.scatters import conflict
from ..ir.tree import Kind, Node, Total, walk
from .lowering import Lowering
from .row_builder import RowBuilder, fold_call, without_exclusive
from .totals import apply_in_row, reading
from .updates import is_scatter, read_updates


class BodyBuilder(RowBuilder):
    """Builds the expressions of a body, in which folds can be called."""

    def compound(self, node: ast.expr, hint: DType | None) -> Node:
        name, args, field = fold_call(without_exclusive(node)[0])
        if any(isinstance(arg, ast.GeneratorExp) for arg in args):
            return super().compound(node, hint)
        if not field and fold_call(node)[0] and (key := self._key_of_run(name, args)):
            return key
        if fold := self._fold_named(name):
            return reading(self, self._total(node, fold, name, args), field, node)
        return super().compound(node, hint)

    def fields(self, node: ast.expr) -> dict[str, Node]:
        """The fields of a call like `affine(p, q)`, if its fold has several. Else empty."""
        name, args, field = fold_call(without_exclusive(node)[0])
        fold = self._fold_named(name)
        if field or not fold or fold.domain or len(fold.fields) == 1:
            return {}
        with self.at(node):
            match args:
                case [ast.GeneratorExp() as terms] if name == fold.name:
                    total, read = self.loop(node, fold, terms)
                    return {field: read(value) for field, value in total.readings.items()}
            return self._total(node, fold, name, args).readings

    def _fold_named(self, name: str) -> Fold | None:
        """With segments, `cumsum` and its like name a fold too."""
        folds = self.scope.folds
        is_running = self.scope.segments and name not in folds
        return folds.get(name.removeprefix("cum") if is_running else name)

    def _total(self, node: ast.expr, fold: Fold, name: str, args: list[ast.expr]) -> Total:
        kind = Kind.FIELD if name == fold.name else Kind.PREFIX
        match without_exclusive(node)[1]:
            case None:
                is_exclusive = False
            case ast.Constant(bool(value)) if kind is Kind.PREFIX:
                is_exclusive = value
            case _:
                self.fail(node, "only a scan, such as cumsum, takes exclusive=True or False")
        return apply_in_row(self, fold, args, node, kind, is_exclusive=is_exclusive)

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


def _assign(row: Lowering, builder: BodyBuilder, statement: ast.stmt) -> tuple[str, list[Node]]:
    """Binds the statement's name in the row's scope: to one value, or to the fields of a fold."""
    inout = {operand.name: operand.dtype for operand in row.operands if operand.role is Role.INOUT}
    name, expression = builder.assignment(statement)
    if name not in inout:
        if any(operand.name == name for operand in row.operands):
            builder.fail(statement, f"{name!r} cannot be assigned; only 'inout' vectors can")
        row.check_name("body", name, statement.lineno - 1)
        if fields := builder.fields(expression):
            row.scope.values.pop(name, None)
            row.scope.records[name] = {
                field: typed.named(f"{name}_{field}", value) for field, value in fields.items()
            }
            return name, [*row.scope.records[name].values()]
    value = builder.build(expression, inout.get(name))
    if name in inout and value.dtype is not inout[name]:
        builder.fail(statement, f"{name!r} takes one {inout[name].name} for each element")
    if name in inout and value.is_final:
        builder.require_width(statement, f"{name!r} takes one {inout[name].name} for each element")
    row.scope.records.pop(name, None)
    row.scope.values[name] = typed.named(name, value)
    return name, [row.scope.values[name]]


def _out(row: Lowering, name: str, value: Node) -> Operand:
    if row.scope.segments:
        return replace(output(name, value), elementwise=value.varies or not value.is_final)
    return (output if value.varies else result)(name, value)


def run_body(row: Lowering) -> None:
    """Gives each of `inout` and `out` the last value that the body assigns to it."""
    builder = BodyBuilder(row.scope, "body")
    assigned: list[tuple[str, list[Node], int]] = []
    for statement in builder.statements(row.keys.text("body")):
        if is_scatter(statement):
            _scatter(row, builder, statement)
        else:
            assigned.append((*_assign(row, builder, statement), statement.lineno - 1))
    last = {name: nodes[0] for name, nodes, _ in assigned}
    for k, operand in enumerate(row.operands):
        if operand.role is Role.INOUT:
            if operand.name not in last:
                raise RowError("inout", f"{operand.name!r} is never assigned; list it under 'in'")
            row.operands[k] = replace(operand, value=last[operand.name])
    for name in row.keys.texts("out"):
        if name not in last:
            raise RowError("out", unknown("result", name, last))
        if name in row.scope.records:
            raise RowError(
                "out", f"{name!r} has several fields; give one of them a name, and list that"
            )
        row.add("out", _out(row, name, last[name]))
    written = [operand.value for operand in row.operands if operand.value]
    written += [root for update in row.updates for root in update.roots]
    if not written:
        raise RowError(None, "the row writes nothing; list its results under 'out' or 'inout'")
    totals = row.scope.totals + row.scope.across
    used = set(walk([*written, *(term for total in totals for term in total.terms)]))
    for name, nodes, line in assigned:
        if used.isdisjoint(nodes):
            raise RowError("body", f"{name!r} is never used; list it under 'out'", line)
