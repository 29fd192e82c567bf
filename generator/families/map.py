"""A value for each element."""

from ..family import ExpressionFamily
from ..keys import Keys
from ..lowering import COMMON_KEYS, Lowering, output
from ..model import Body, Role
from ..reference import block, expectations
from ..scope import Scope
from ..tree import Node


class Map(ExpressionFamily):
    section = folder = "map"

    def lower(self, keys: Keys, scope: Scope) -> Body:
        keys.allow(*COMMON_KEYS)
        row = Lowering(keys, scope, ("out",))
        row.operands.append(output("out", row.expression("expr")))
        return row.finish(self)

    def reference(self, body: Body) -> list[str]:
        if not body.stores:
            return []
        return block("judge.each([&](Index i) {", expectations(body, body.stores, "i"), "});")

    def form(self, body: Body) -> tuple[str, list[Node]] | None:
        return None if body.having(Role.INOUT) else ("map", list(body.written.values()))


MAP = Map()
