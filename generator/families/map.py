"""A value for each element."""

from ..ir.bodies import output
from ..ir.model import Body
from ..ir.tree import Node
from ..language.keys import Keys
from ..language.lowering import COMMON_KEYS, Lowering
from ..language.scope import Scope
from ..printers.forms import stored_form
from ..printers.reference import stored
from .family import ExpressionFamily, Shorthand
from .search import finish_map


class Map(Shorthand, ExpressionFamily):
    section = folder = "map"

    def lower(self, keys: Keys, scope: Scope) -> Body:
        keys.allow(*COMMON_KEYS)
        row = Lowering(keys, scope, ("out",))
        row.operands.append(output("out", row.expression("expr")))
        return finish_map(row, self)

    def reference(self, body: Body) -> list[str]:
        return stored(body)

    def form(self, body: Body) -> tuple[str, list[Node]] | None:
        return stored_form(body)


MAP = Map()
