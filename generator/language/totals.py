"""Applies a fold: turns its texts into trees, for one type and one list of arguments."""

import ast
from collections.abc import Sequence
from dataclasses import replace

from ..errors import RowError, unknown
from ..ir.dtypes import DType
from ..ir.folds import Fold
from ..ir.model import Segments
from ..ir.operators import refusal
from ..ir.tree import Kind, Node, Total, has
from ..ir.typed import cast
from . import names
from .expression import Builder
from .scope import Scope

ANY_USE = Segments("width", "")
"""The row has judged a fold's arguments, so the fold's own terms may make any use of them."""


def _fields(fold: Fold, scope: Scope) -> dict[str, DType]:
    fields: dict[str, DType] = {}
    for text in fold.fields:
        name, dtype = scope.declaration("fields", text)
        if message := names.problem(name, names.VALUES):
            raise RowError("fields", message)
        if name in fields:
            raise RowError("fields", f"the name {name!r} is used twice")
        fields[name] = dtype
    return fields


def _values(scope: Scope, key: str, texts: Sequence[str], fields: dict[str, DType]) -> list[Node]:
    """One expression for each field, of that field's type."""
    values = []
    for text, (name, dtype) in zip(texts, fields.items(), strict=True):
        value = Builder(scope, key).expression(text, dtype)
        if value.dtype is not dtype:
            raise RowError(key, f"the field {name!r} is {dtype.name}, not {value.dtype.name}")
        values.append(value)
    return values


def field_types(fold: Fold, t: DType) -> list[DType]:
    return list(_fields(fold, Scope(t)).values())


def apply(
    fold: Fold,
    t: DType,
    arguments: Sequence[Node],
    position: Node | None = None,
    kind: Kind = Kind.FIELD,
) -> Total:
    """`position` is what argmin gives, if not `i`."""
    scope = Scope(t, position=None)
    fields = _fields(fold, scope)
    if fold.domain:
        scope.values["lowest"] = Node(Kind.LITERAL, t, value=t.lowest)
        scope.values["highest"] = Node(Kind.LITERAL, t, value=t.highest)
    identity = _values(scope, "identity", fold.identity, fields)

    left, right = ([Node(Kind.ARGUMENT, dtype) for dtype in fields.values()] for _ in range(2))
    for side, nodes in (("left", left), ("right", right)):
        scope.values |= {f"{side}.{name}": node for name, node in zip(fields, nodes, strict=True)}
    Builder(scope, "let").let(fold.let)
    combine = _values(scope, "combine", fold.combine, fields)

    finished = {name: Node(kind, dtype) for name, dtype in fields.items()}
    if fold.domain:
        given = Scope(t, {"x": arguments[0]}, segments=ANY_USE)
        given.position = position or given.position
        terms = _values(given, "expr", fold.terms, fields)
        readings = {"": Builder(Scope(t, dict(finished)), "result").expression(fold.result)}
    else:
        terms, readings = list(arguments), finished
    return Total(
        fold,
        t,
        scope.uses_t,
        list(arguments),
        terms,
        identity,
        left,
        right,
        combine,
        finished,
        readings,
    )


def apply_to_syntax(
    builder: Builder,
    fold: Fold,
    args: Sequence[ast.expr],
    at: ast.expr,
    position: Node | None = None,
    kind: Kind = Kind.FIELD,
) -> Total:
    scope = builder.scope
    if len(args) != (wanted := 1 if fold.domain else len(fold.fields)):
        advice = f"; for two values write {fold.name}imum" if fold.name in ("min", "max") else ""
        builder.fail(at, f"{fold.name} takes {wanted} argument(s), not {len(args)}{advice}")
    if fold.domain:
        value = builder.build(args[0])
        t = fold.working_type(value.dtype)
        arguments = [cast(value, t)]
        if message := refusal(fold.name, fold.domain, t):
            builder.fail(at, message)
    else:
        t = scope.t
        arguments = [builder.build(*pair) for pair in zip(args, field_types(fold, t), strict=True)]
    try:
        total = apply(fold, t, arguments, position, kind)
    except RowError as error:
        builder.fail(at, f"in {error.key!r} of the fold {fold.name}: {error}")
    for term, (name, field) in zip(total.terms, total.fields.items(), strict=True):
        if term.dtype is not field.dtype:
            types = f"{field.dtype.name} for {name!r}, not {term.dtype.name}"
            builder.fail(at, f"{fold.name} takes {types}")
    scope.uses_t |= total.uses_t and not fold.domain
    return total


def apply_in_row(
    builder: Builder,
    fold: Fold,
    args: Sequence[ast.expr],
    at: ast.expr,
    kind: Kind = Kind.FIELD,
    *,
    is_exclusive: bool = False,
) -> Total:
    """Adds the total to the row's scope."""
    total = replace(apply_to_syntax(builder, fold, args, at, kind=kind), is_exclusive=is_exclusive)
    if any(argument.is_final for argument in total.arguments):
        builder.require_width(at, "a reduction cannot take the result of another")
    if has(total.arguments, Kind.PREFIX):
        builder.fail(at, "a fold cannot take the values of a scan; use a second row")
    builder.scope.totals.append(total)
    return total


def sole_reading(total: Total) -> Node | None:
    """What a fold gives where no field is named."""
    return next(iter(total.readings.values())) if len(total.readings) == 1 else None


def reading(builder: Builder, total: Total, field: str, at: ast.expr) -> Node:
    """What a call of the fold gives, with this field named or none."""
    name = total.fold.name
    if not field:
        example = f"{name}(...).{next(iter(total.fields))}"
        return sole_reading(total) or builder.fail(at, f"name a field, as in {example}")
    if total.fold.domain:
        builder.fail(at, f"{name} gives one value, and has no fields")
    return total.readings.get(field) or builder.fail(at, unknown("field", field, total.readings))
