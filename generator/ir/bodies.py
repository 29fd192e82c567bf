"""Completes a body: finds what each operand is used for, and checks the limits of a row."""

from dataclasses import replace

from ..errors import RowError
from .dtypes import U64
from .model import Body, Operand, Role
from .scatters import update_of
from .tree import Kind, Node, exactly_used, walk

MAX_OPERANDS = 128 + 16
"""As in src/runtime/operands.hpp: those of the largest chain, and of its sink."""
MAX_WRITTEN = 32
MAX_TOTALS = 16
MAX_TARGETS = 12
KEY_OF = {
    Role.MATRIX: "matrix",
    Role.TABLE: "table",
    Role.INPUT: "in",
    Role.INOUT: "inout",
    Role.TARGET: "inout",
    Role.SCALAR: "scalars",
}


def output(name: str, value: Node, field: str = "") -> Operand:
    return Operand(name, Role.OUTPUT, value.dtype, elementwise=True, value=value, field=field)


def result(name: str, value: Node) -> Operand:
    return Operand(name, Role.RESULT, value.dtype, value=value)


def _with_uses(
    body: Body, operand: Operand, uses: set[tuple[Kind, str]], exact: set[str]
) -> Operand:
    if operand.optional or operand.role not in KEY_OF:
        return operand
    kinds = {kind for kind, name in uses if name == operand.name}
    if operand.role is Role.MATRIX:
        kinds = {kind for kind, _ in uses if kind in (Kind.PRODUCT, Kind.ACROSS)}
    update = update_of(body.updates, operand.name)
    if update and operand.role is Role.TABLE and kinds:
        raise RowError("body", f"a row cannot both read and update {operand.name}; use two rows")
    if not (kinds or operand.value or update):
        raise RowError(KEY_OF[operand.role], f"{operand.name!r} is never used")
    return replace(
        operand,
        elementwise=operand.elementwise or Kind.ELEMENT in kinds,
        gathered=bool(kinds & {Kind.GATHER, Kind.LENGTH, Kind.SEARCH}),
        searched=Kind.SEARCH in kinds,
        indexed=Kind.GATHER in kinds,
        update=update,
        multiplied=operand.role is Role.INPUT and bool(kinds & {Kind.PRODUCT, Kind.NEIGHBOUR}),
        wraps=Kind.SCALAR in kinds and operand.dtype.is_integer and operand.name not in exact,
    )


def completed(body: Body) -> Body:
    exact = {node.name for node in exactly_used(body.roots) if node.kind is Kind.SCALAR}
    uses = {(node.kind, node.name) for node in walk(body.roots) if not node.is_named}
    if body.segments and body.segments.kind == "runs":
        uses |= {(Kind.ELEMENT, key) for key in (body.segments.by, *body.segments.further_keys)}
    operands = [_with_uses(body, operand, uses, exact) for operand in body.operands]
    if len({update.target for update in body.updates}) > MAX_TARGETS:
        raise RowError(None, f"a row scatters to at most {MAX_TARGETS} targets; split it")
    if not any(o.role in (Role.MATRIX, Role.INOUT) or o.is_read for o in operands):
        if any(operand.name == "n" for operand in operands):
            raise RowError(None, "a row that reads no vector gets its length as 'n'; rename n")
        operands.insert(0, Operand("n", Role.LENGTH, U64))
    count = len(operands) + sum(o.gathered and bool(o.elementwise or o.update) for o in operands)
    if count > MAX_OPERANDS or len(body.written) > MAX_WRITTEN or len(body.totals) > MAX_TOTALS:
        limits = f"{MAX_OPERANDS} operands, {MAX_WRITTEN} results and {MAX_TOTALS} reductions"
        raise RowError(None, f"a row has at most {limits}; split it")
    return replace(body, operands=tuple(operands))
