"""Applies a fold: turns its texts into trees, for one type and one list of arguments."""

import ast
from collections.abc import Sequence

from . import names
from .dtypes import DType
from .errors import RowError, unknown
from .expression import Builder
from .folds import Fold
from .model import Total
from .operators import refusal
from .scope import Scope
from .tree import Kind, Node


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


def apply(fold: Fold, t: DType, arguments: Sequence[Node]) -> Total:
    scope = Scope(t, has_position=False)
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

    finished = {name: Node(Kind.FIELD, dtype) for name, dtype in fields.items()}
    if fold.domain:
        terms = _values(Scope(t, {"x": arguments[0]}), "expr", fold.terms, fields)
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


def apply_in_row(builder: Builder, fold: Fold, args: Sequence[ast.expr], at: ast.expr) -> Total:
    """Builds the arguments, and adds the total to the row's scope."""
    scope = builder.scope
    if len(args) != (wanted := 1 if fold.domain else len(fold.fields)):
        advice = f"; for two values write {fold.name}imum" if fold.name in ("min", "max") else ""
        builder.fail(at, f"{fold.name} takes {wanted} argument(s), not {len(args)}{advice}")
    if fold.domain:
        arguments = [builder.build(args[0])]
        t = arguments[0].dtype
        if message := refusal(fold.name, fold.domain, t):
            builder.fail(at, message)
    else:
        t = scope.t
        arguments = [builder.build(*pair) for pair in zip(args, field_types(fold, t), strict=True)]
    if any(argument.is_final for argument in arguments):
        builder.fail(at, "a reduction cannot take the result of another; use a second row")
    try:
        total = apply(fold, t, arguments)
    except RowError as error:
        builder.fail(at, f"in {error.key!r} of the fold {fold.name}: {error}")
    for term, (name, field) in zip(total.terms, total.fields.items(), strict=True):
        if term.dtype is not field.dtype:
            types = f"{field.dtype.name} for {name!r}, not {term.dtype.name}"
            builder.fail(at, f"{fold.name} takes {types}")
    scope.uses_t |= total.uses_t and not fold.domain
    scope.totals.append(total)
    return total


def sole_reading(total: Total) -> Node | None:
    """What a fold gives where no field is named."""
    return next(iter(total.readings.values())) if len(total.readings) == 1 else None


class BodyBuilder(Builder):
    """Builds the expressions of a body, in which folds can be called."""

    def compound(self, node: ast.expr, hint: DType | None) -> Node:
        match node:
            case ast.Call(ast.Name(name), args, []) if name in self.scope.folds:
                total = apply_in_row(self, self.scope.folds[name], args, node)
                example = f"{name}(...).{next(iter(total.fields))}"
                return sole_reading(total) or self.fail(node, f"name a field, as in {example}")
            case ast.Attribute(ast.Call(ast.Name(name), args, []), field) if (
                name in self.scope.folds
            ):
                total = apply_in_row(self, self.scope.folds[name], args, node)
                if total.fold.domain:
                    self.fail(node, f"{name} gives one value, and has no fields")
                if field not in total.readings:
                    self.fail(node, unknown("field", field, total.readings))
                return total.readings[field]
        return super().compound(node, hint)
