"""The form by which a chain finds its row: its trees in prefix order, for src/chains/form.cpp."""

from collections.abc import Iterator, Sequence

from ..ir.model import Body, Role
from ..ir.tree import Kind, Node, walk

MAX_NODES = 2048
CHAINABLE = (
    Kind.INDEX,
    Kind.ELEMENT,
    Kind.SCALAR,
    Kind.GATHER,
    Kind.CALL,
    Kind.WHERE,
    Kind.CAST,
    Kind.SEARCH,
    Kind.VIEW,
)


def stored_form(body: Body) -> tuple[str, list[Node]] | None:
    return None if body.having(Role.INOUT) else ("map", list(body.written.values()))


def folded_form(body: Body) -> tuple[str, list[Node]] | None:
    """For a row that writes one reading of one fold, unchanged."""
    value = next(iter(body.written.values())).unnamed()
    for total in body.totals:
        for field, reading in total.readings.items():
            if reading is value:
                return f"{total.key}.{field}" if field else total.key, total.arguments
    return None


def _gathers_eagerly(roots: Sequence[Node]) -> bool:
    """Whether a statement gathers where a chain, which has no statements, might not."""
    surely = set(walk(roots, lambda node: node.args[:1] if node.kind is Kind.WHERE else node.args))
    return any(n.kind is Kind.LOCAL and n.gathered and n not in surely for n in walk(roots))


def _words(node: Node, positions: dict[str, int], finished: dict[Node, int]) -> Iterator[str]:
    node = node.unnamed()
    if node in finished:
        yield f"same {node.dtype.name} {finished[node]}"
        return
    head = node.operator.name if node.operator else node.kind.name.lower()
    if node.kind is Kind.SEARCH:
        head += "_right" if node.value else "_left"
    yield f"{head} {node.dtype.name} {positions.get(node.name, 0)}"
    for argument in node.args:
        yield from _words(argument, positions, finished)
    if node.args:
        finished[node] = len(finished)


def form(body: Body) -> str:
    """Empty if no chain can equal the row. A chain has one result, and no literals."""
    found = body.family.form(body) if len(body.written) == 1 else None
    if not found:
        return ""
    sink, roots = found
    nodes = [node for node in walk(roots) if not node.is_named]
    if len(nodes) > MAX_NODES or any(n.kind not in CHAINABLE for n in nodes):
        return ""
    if _gathers_eagerly(roots):
        return ""
    positions = {operand.name: k for k, operand in enumerate(body.operands)}
    finished: dict[Node, int] = {}
    return " ".join([sink, *(word for root in roots for word in _words(root, positions, finished))])
