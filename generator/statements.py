"""Lowers a `body` of statements."""

from dataclasses import replace

from .errors import RowError, unknown
from .lowering import Lowering, output, result
from .model import Role
from .totals import BodyBuilder
from .tree import Kind, Node, walk


def _assign(row: Lowering) -> list[tuple[Node, int]]:
    """Binds the name of each statement in the row's scope. Returns each value with its line."""
    builder = BodyBuilder(row.scope, "body")
    inout = {operand.name: operand.dtype for operand in row.operands if operand.role is Role.INOUT}
    assigned: list[tuple[Node, int]] = []
    for name, expression, statement in builder.assignments(row.keys.text("body")):
        if name not in inout:
            if any(operand.name == name for operand in row.operands):
                builder.fail(statement, f"{name!r} cannot be assigned; only 'inout' vectors can")
            row.check_name("body", name, statement.lineno - 1)
        value = builder.build(expression, inout.get(name))
        if name in inout and (value.dtype is not inout[name] or value.is_final):
            builder.fail(statement, f"{name!r} takes one {inout[name].name} for each element")
        row.scope.values[name] = Node(Kind.LOCAL, value.dtype, (value,), name)
        assigned.append((row.scope.values[name], statement.lineno - 1))
    return assigned


def run_body(row: Lowering) -> None:
    """Gives each of `inout` and `out` the last value that the body assigns to it."""
    assigned = _assign(row)
    last = {node.name: node for node, _ in assigned}
    for k, operand in enumerate(row.operands):
        if operand.role is Role.INOUT:
            if operand.name not in last:
                raise RowError("inout", f"{operand.name!r} is never assigned; list it under 'in'")
            row.operands[k] = replace(operand, value=last[operand.name])
    for name in row.keys.texts("out"):
        if name not in last:
            raise RowError("out", unknown("result", name, last))
        row.add("out", (output if last[name].varies else result)(name, last[name]))
    written = [operand.value for operand in row.operands if operand.value]
    if not written:
        raise RowError(None, "the row writes nothing; list its results under 'out' or 'inout'")
    used = set(walk([*written, *(term for total in row.scope.totals for term in total.terms)]))
    for node, line in assigned:
        if node not in used:
            raise RowError("body", f"{node.name!r} is never used; list it under 'out'", line)
