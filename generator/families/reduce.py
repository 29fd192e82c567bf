"""A map whose elements also feed folds, with scalar results."""

from ..ir.bodies import result
from ..ir.model import Body, Role
from ..ir.tree import Node
from ..language.keys import Keys
from ..language.lowering import COMMON_KEYS, Lowering
from ..language.scope import Scope
from ..printers.forms import folded_form
from ..printers.reference import expectations, folding, stored, total_name
from .family import ExpressionFamily, Shorthand


class Reduce(Shorthand, ExpressionFamily):
    section = "map_reduce"
    folder = "reduce"

    def lower(self, keys: Keys, scope: Scope) -> Body:
        keys.allow(*COMMON_KEYS, "op", "result")
        row = Lowering(keys, scope, ("result",))
        row.operands.append(result("result", row.folded()[1]))
        return row.finish(self)

    def reference(self, body: Body) -> list[str]:
        lines = stored(body)
        for total in body.totals:
            name = total_name(body, total)
            lines += folding(body, total)
            lines.append(f"const Values {name} = judge.reduce({name}_fold, {name}_terms);")
        return lines + expectations(body, body.endings, "0")

    def form(self, body: Body) -> tuple[str, list[Node]] | None:
        return folded_form(body) if body.having(Role.RESULT) else None


REDUCE = Reduce()
