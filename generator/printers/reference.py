"""The pieces of which a family makes its reference: C++ over whole arrays, in the terms of
harness/judge.hpp. It shares no code with the kernels."""

import math
from collections.abc import Iterable, Mapping, Sequence

from ..ir.model import Body, Role
from ..ir.tree import Kind, Loop, Node, Total
from .printer import Printer, block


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
        self._body = body
        self._matrix = "".join(operand.name for operand in body.having(Role.MATRIX))

    def _declare(self, name: str, node: Node) -> list[str]:
        value = self.text(node.args[0])
        is_eager = node.kind is Kind.LOCAL and node.gathered
        return [f"const Value {name} = {f'judge.evaluated({value})' if is_eager else value};"]

    def _loop(self, ends: str, loop: Loop) -> str:
        total, j, result = loop.total, self._fresh(loop.counter.name), self._fresh("looped")
        self._names |= {loop.counter: j} | _subscripted(result, total.fields.values())
        terms = f"[&](const Value& {j}) {{ return Values{{{self.listed(total.terms)}}}; }}"
        lines = [
            *block("const Folding fold{", _fold_members(self._body, total), "};"),
            f"const Values {result} = judge.loop({ends}, fold, {terms});",
            f"return {self.text(loop.reading)};",
        ]
        return "\n".join(block("[&] {", lines, "}()"))

    def _spell(self, node: Node) -> str:
        if node.loop:
            return self._inner()._loop(self.listed(node.args[:2]), node.loop)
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
            Kind.VIEW: f"view(Type::{node.dtype.enumerator}, {args})",
            Kind.LENGTH: f"position({name}_.length)",
            Kind.SEARCH: f"{name}_.search({args}, /*right=*/{str(bool(node.value)).lower()})",
            Kind.SEGMENT: "position(segment.number)",
            Kind.PLACE: "position((i - segment.begin) / segment.step)",
            Kind.KEY: f"{name}_[segment.begin]",
            Kind.ENTRY: "entry",
            Kind.COLUMN: "position(column)",
            Kind.NEIGHBOUR: f"{name}_[column]",
        }[node.kind]


def total_name(body: Body, total: Total) -> str:
    return f"total{body.totals.index(total) + 1}"


def _subscripted(name: str, nodes: Iterable[Node]) -> dict[Node, str]:
    return {node: f"{name}[{k}]" for k, node in enumerate(nodes)}


def _fields(body: Body) -> dict[Node, str]:
    fields: dict[Node, str] = {}
    for total in body.totals:
        through = "" if total.is_exclusive else " + 1"
        so_far = f"[i - segment.begin{through}]" if total.is_running else ""
        fields |= _subscripted(total_name(body, total) + so_far, total.fields.values())
    for k, total in enumerate(body.across):
        fields |= _subscripted(f"across{k + 1}(i)", total.fields.values())
    return fields


def returning(
    body: Body, values: Sequence[Node], shape: str, names: Mapping[Node, str] | None = None
) -> list[str]:
    printer = _ReferencePrinter(body, names or {})
    return [*printer.declarations(values), f"return {shape.format(printer.listed(values))};"]


def expectations(body: Body, values: Mapping[str, Node], place: str) -> list[str]:
    """Says that each operand holds its value at `place`."""
    printer = _ReferencePrinter(body, _fields(body))
    lines = printer.declarations(values.values())
    return lines + [f"{k}_.expect({place}, {printer.text(v)});" for k, v in values.items()]


def stored(body: Body, over: str = "") -> list[str]:
    """Says what every element writes."""
    lines = expectations(body, body.stores, "i")
    return block(f"judge.each({over}[&](Index i) {{", lines, "});") if body.stores else []


def scatters(body: Body) -> list[str]:
    """Says what element i does to the targets."""
    printer = _ReferencePrinter(body, {})
    lines = printer.declarations(root for update in body.updates for root in update.roots)
    for update in body.updates:
        guards = "".join(f"if (judge.holds({printer.text(guard)})) " for guard in update.guards)
        lines.append(f"{guards}{update.target}_.update({printer.listed(update.roots[-2:])});")
    return lines


def _fold_members(body: Body, total: Total) -> list[str]:
    sides = _subscripted("left", total.left) | _subscripted("right", total.right)
    combine = returning(body, total.combine, "Values{{{}}}", sides)
    # A built-in fold may commute in its result alone, as var does, whose state has a pivot.
    fields_commute = total.fold.commutes and not total.fold.domain
    return [
        f'"{total.fold.name}", /*commutes=*/{str(fields_commute).lower()},',
        f"{{{_ReferencePrinter(body, {}).listed(total.identity)}}},",
        *block("[](const Values& left, const Values& right) {", combine, "},"),
    ]


def folding(body: Body, total: Total) -> list[str]:
    """Declares the total's fold, and its terms."""
    name = total_name(body, total)
    terms = returning(body, total.terms, "Values{{{}}}", _fields(body))
    return [
        *block(f"const Folding {name}_fold{{", _fold_members(body, total), "};"),
        *block(f"const auto {name}_terms = [&](Index i) {{", terms, "};"),
    ]


def across(body: Body) -> list[str]:
    """Declares each fold over a matrix row. It is computed whether or not it is needed."""
    lines = []
    for k, total in enumerate(body.across):
        name, matrix = f"across{k + 1}", body.having(Role.MATRIX)[0].name
        terms = returning(body, total.terms, "Values{{{}}}")
        call = f"return {matrix}_.across(i, {name}_fold, [&](const Value& entry, Index column) {{"
        lines += block(f"const Folding {name}_fold{{", _fold_members(body, total), "};")
        lines += block(f"const auto {name} = [&](Index i) {{", block(call, terms, "});"), "};")
        if any(term.gathered for term in total.terms):
            lines.append(f"judge.each([&](Index i) {{ judge.evaluated({name}(i)[0]); }});")
    return lines


def reference(body: Body) -> list[str]:
    operands = [
        f"const Operand& {operand.name}_ = judge.operand({k});"
        for k, operand in enumerate(body.operands)
        if operand.role is not Role.LENGTH
    ]
    return operands + body.family.reference(body)
