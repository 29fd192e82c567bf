"""Maps over rows of one width, whose elements know their row and column: stencils, broadcasts and
strided views, and in tiles, transposes. See src/families/grid/cuda.cuh."""

from collections.abc import Iterator
from dataclasses import replace

from ..errors import RowError
from ..ir.dtypes import I64
from ..ir.model import Body, Entry, Kernel
from ..ir.tree import Kind, Node, walk
from ..language.keys import Keys
from ..language.lowering import Lowering
from .family import Context
from .segments import Segments

SHORT = "short"
"""The `kind` of a body that is only ever launched on fewer than 2^31 elements."""
BYTES_IN_FLIGHT = 32
"""For each thread of a GPU: as many as saturate its memory."""
MOST_UNROLLED_NODES = 600


def _elements_at_once(body: Body) -> int:
    nodes = [*walk(body.roots)]
    reads = [node for node in nodes if node.kind in (Kind.ELEMENT, Kind.LOAD, Kind.GATHER)]
    widest = max((node.dtype.size for node in reads), default=8)
    return max(1, min(BYTES_IN_FLIGHT // max(widest, 4), MOST_UNROLLED_NODES // len(nodes)))


def _known_width(body: Body) -> int:
    """The CPU unrolls a row of that width, so a large body does without."""
    assert body.segments
    width = body.segments.known_width
    return width if width * len([*walk(body.roots)]) <= MOST_UNROLLED_NODES else 0


class Grid(Segments):
    folder = "grid"

    def finish(self, row: Lowering) -> Body:
        if row.scope.totals:
            raise RowError("body", 'a row of tiles has no folds; write segments = "width"')
        return super().finish(row)

    def skeleton(self, body: Body) -> str:
        return "tiles" if body.segments and body.segments.kind == "tiles" else self.folder

    def further_entries(self, body: Body, main: Entry) -> Iterator[Entry]:
        yield from ()

    def kernels(self, name: str, body: Body, keys: Keys, context: Context) -> Iterator[Kernel]:
        for kernel in super().kernels(name, body, keys, context):
            yield replace(kernel, size=_elements_at_once(body))

    def members(self, body: Body) -> list[str]:
        return [
            f"static constexpr int at_once = {_elements_at_once(body)};",
            f"static constexpr int known_width = {_known_width(body)};",
            f"using Index = {'u32' if body.kind == SHORT else 'u64'};",
        ]

    def bounds(self, body: Body) -> str:
        """Left to aim at a full SM, the compiler has too few registers to overlap the loads."""
        return "tuning::grid_threads, tuning::grid_blocks_per_sm"

    def further_functions(self, body: Body) -> dict[str, list[Node]]:
        stored = [operand for operand in body.operands if operand.is_stored]
        return {"places(i64 i, ": [operand.place or Node(Kind.INDEX, I64) for operand in stored]}


GRID = Grid()
