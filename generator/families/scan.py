"""A fold of the elements before each, or up to each."""

from ..ir.bodies import output
from ..ir.model import Body, Operand, Role
from ..ir.tree import Node, Total, exactly_used
from ..language.keys import Keys
from ..language.lowering import COMMON_KEYS, Lowering
from ..language.scope import Scope
from ..printers.forms import folded_form
from ..printers.functions import Function, Functions
from ..printers.printer import block
from ..printers.reference import expectations, folding, total_name
from .family import ExpressionFamily, Shorthand


def initial_operands(total: Total) -> list[Operand]:
    """A scan may be given a value for each field."""
    if not total.fold.takes_initial:
        return []
    exact = exactly_used(total.combine)
    return [
        Operand(
            "init" if len(total.fields) == 1 else f"init_{name}",
            Role.SCALAR,
            left.dtype,
            wraps=left.dtype.is_integer and left not in exact,
            optional=True,
        )
        for name, left in zip(total.fields, total.left, strict=True)
    ]


def initial_type(operands: list[Operand]) -> str:
    return f"Tuple<{', '.join(f'Optional<{o.dtype.name}>' for o in operands if o.optional)}>"


def _is_inclusive(body: Body) -> str:
    return "true" if body.kind == "inclusive" else "false"


class Scan(Shorthand, ExpressionFamily):
    section = folder = "scan"

    def lower(self, keys: Keys, scope: Scope) -> Body:
        keys.allow(*COMMON_KEYS, "op", "result", "kind")
        row = Lowering(keys, scope, ("out",))
        total, value = row.folded()
        for operand in initial_operands(total):
            row.add("op", operand)
        row.operands.append(output("out", value))
        return row.finish(self, kind=keys.choice("kind", ("exclusive", "inclusive")))

    def members(self, body: Body) -> list[str]:
        return [
            f"using Own = {initial_type(list(body.operands))};",
            f"static constexpr bool inclusive = {_is_inclusive(body)};",
        ]

    def reference(self, body: Body) -> list[str]:
        (total,) = body.totals
        name = total_name(body, total)
        initial = ", ".join(f"{o.name}_.value()" for o in body.operands if o.optional)
        prefix = f"[&](Index i, const Values& {name}) {{"
        call = (
            f"judge.scan({name}_fold, {name}_terms, {{{initial}}}, {_is_inclusive(body)}, {prefix}"
        )
        return folding(body, total) + block(call, expectations(body, body.endings, "i"), "});")

    def form(self, body: Body) -> tuple[str, list[Node]] | None:
        form = folded_form(body)
        return (f"{body.kind}_{form[0]}", form[1]) if form else None

    def functions(self, maker: Functions) -> list[Function]:
        functions = maker.general()
        if any(operand.optional for operand in maker.body.operands):
            functions += maker.general(with_optional=False)
        return functions


SCAN = Scan()
