"""Maps that search a sorted vector, whose first steps then stay on the chip."""

from ..ir.model import Body
from ..ir.tree import Kind, Node, has
from ..language.lowering import Lowering
from ..printers.forms import stored_form
from ..printers.reference import stored
from .family import ExpressionFamily


class Search(ExpressionFamily):
    folder = "search"

    def staged(self, body: Body) -> str:
        return next(operand.name for operand in body.operands if operand.searched)

    def members(self, body: Body) -> list[str]:
        shared = [operand.name for operand in body.operands if operand.is_shared]
        return [f"static constexpr int staged = {shared.index(self.staged(body))};"]

    def reference(self, body: Body) -> list[str]:
        return stored(body)

    def form(self, body: Body) -> tuple[str, list[Node]] | None:
        return stored_form(body)


SEARCH = Search()


def finish_map(row: Lowering, plain: ExpressionFamily) -> Body:
    searches = has((operand.value for operand in row.operands if operand.value), Kind.SEARCH)
    return row.finish(SEARCH if searches else plain)
