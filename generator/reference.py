"""The pieces of which a family makes its reference: C++ over whole arrays, in the terms of
harness/judge.hpp. It shares no code with the kernels."""

import math
from collections.abc import Iterable, Mapping, Sequence

from .model import Body, Role, Total
from .printer import Printer
from .tree import Kind, Node


def _number(node: Node) -> str:
    if not node.dtype.is_float:
        return f"bits(Type::{node.dtype.enumerator}, {int(node.value) % (1 << 64)}U)"
    if math.isfinite(node.value):
        return f"real(Type::{node.dtype.enumerator}, {node.value!r})"
    special = "NAN" if math.isnan(node.value) else "INFINITY" if node.value > 0 else "-INFINITY"
    return f"real(Type::{node.dtype.enumerator}, {special})"


class _ReferencePrinter(Printer):
    def __init__(self, body: Body, names: Mapping[Node, str]) -> None:
        super().__init__(names, (operand.name for operand in body.operands))
        self._matrix = "".join(operand.name for operand in body.having(Role.MATRIX))

    def _declare(self, name: str, node: Node) -> list[str]:
        value = self.text(node.args[0])
        is_eager = node.kind is Kind.LOCAL and node.gathered
        return [f"const Value {name} = {f'judge.evaluated({value})' if is_eager else value};"]

    def _spell(self, node: Node) -> str:
        if node.kind is Kind.LITERAL:
            return _number(node)
        name, args = node.name, self.listed(node.args)
        if node.operator:
            return f"{node.operator.name}({args})"
        return {
            Kind.INDEX: "position(i)",
            Kind.ELEMENT: f"{name}_[i]",
            Kind.SCALAR: f"{name}_.value()",
            Kind.GATHER: f"{name}_.gather({args})",
            Kind.PRODUCT: f"{self._matrix}_.times({name}_, i)",
            Kind.GET: f"{name}_.get({args})",
            Kind.CONTAINS: f"{name}_.contains({args})",
            Kind.WHERE: f"where({args})",
            Kind.CAST: f"cast(Type::{node.dtype.enumerator}, {args})",
        }[node.kind]


def block(head: str, lines: Iterable[str], tail: str) -> list[str]:
    return [head, *(f"  {line}" for line in lines), tail]


def total_name(body: Body, total: Total) -> str:
    return f"total{body.totals.index(total) + 1}"


def _subscripted(name: str, nodes: Iterable[Node]) -> dict[Node, str]:
    return {node: f"{name}[{k}]" for k, node in enumerate(nodes)}


def returning(
    body: Body, values: Sequence[Node], shape: str, names: Mapping[Node, str] | None = None
) -> list[str]:
    printer = _ReferencePrinter(body, names or {})
    return [*printer.declarations(values), f"return {shape.format(printer.listed(values))};"]


def expectations(body: Body, values: Mapping[str, Node], place: str) -> list[str]:
    """Says that each operand holds its value at `place`."""
    fields: dict[Node, str] = {}
    for total in body.totals:
        fields |= _subscripted(total_name(body, total), total.fields.values())
    printer = _ReferencePrinter(body, fields)
    lines = printer.declarations(values.values())
    return lines + [f"{k}_.expect({place}, {printer.text(v)});" for k, v in values.items()]


def folding(body: Body, total: Total) -> list[str]:
    """Declares the total's fold, and its terms."""
    sides = _subscripted("left", total.left) | _subscripted("right", total.right)
    combine = returning(body, total.combine, "Values{{{}}}", sides)
    members = [
        f'"{total.fold.name}", /*commutes=*/{str(total.fold.commutes).lower()},',
        f"{{{_ReferencePrinter(body, {}).listed(total.identity)}}},",
        *block("[](const Values& left, const Values& right) {", combine, "},"),
    ]
    name, terms = total_name(body, total), returning(body, total.terms, "Values{{{}}}")
    return [
        *block(f"const Folding {name}_fold{{", members, "};"),
        *block(f"const auto {name}_terms = [&](Index i) {{", terms, "};"),
    ]


def reference(body: Body) -> list[str]:
    operands = [
        f"const Operand& {operand.name}_ = judge.operand({k});"
        for k, operand in enumerate(body.operands)
        if operand.role is not Role.LENGTH
    ]
    return operands + body.family.reference(body)
