"""Folds down the columns of an array whose rows have one width: see src/families/columns."""

from collections.abc import Iterator

from ..errors import RowError
from ..ir.model import Body, Entry
from ..language.lowering import Lowering
from .segments import Segments, phases


class Columns(Segments):
    folder = "columns"

    def finish(self, row: Lowering) -> Body:
        body = super().finish(row)
        if body.stores or len(phases(body)) > 1:
            raise RowError("body", "a row of columns gives only reductions; use a second row")
        if body.is_ordered:
            raise RowError("body", "a fold down columns must commute")
        return body

    def skeleton(self, body: Body) -> str:
        return self.folder

    def further_entries(self, body: Body, main: Entry) -> Iterator[Entry]:
        yield from ()


COLUMNS = Columns()
