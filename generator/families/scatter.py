"""Rows that update vectors and hash tables at places that they compute."""

from collections.abc import Iterator
from dataclasses import replace

from ..ir.model import Body, Entry, Operand, Role
from ..printers.printer import block
from ..printers.reference import scatters
from ..printers.structs import tuple_of
from .family import ExpressionFamily
from .reduce import REDUCE


def _target(operand: Operand) -> str:
    aggregate = f"Aggregate<{operand.dtype.in_memory}, Update::{operand.update}>"
    if operand.key_type:
        return f"Groups<{operand.key_type.name}, {aggregate}>"
    return f"Target<{aggregate}>"


class Scatter(ExpressionFamily):
    folder = "scatter"

    def members(self, body: Body) -> list[str]:
        return [f"using Own = {tuple_of(_target(o) for o in body.operands if o.update)};"]

    def bounds(self, body: Body) -> str:
        return f"tuning::scatter_threads({sum(bool(o.update) for o in body.operands)})"

    def further_entries(self, body: Body, main: Entry) -> Iterator[Entry]:
        if any(table.update for table in body.having(Role.TABLE)):
            yield replace(main, call="sketch_keys(launch, row);", suffix="_keys")

    def reference(self, body: Body) -> list[str]:
        updates = block("judge.in_order([&](Index i) {", scatters(body), "});")
        return updates + REDUCE.reference(body)


SCATTER = Scatter()
