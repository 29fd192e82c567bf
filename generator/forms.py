"""The form by which a chain finds its row: its tree in prefix order, for src/chains/form.cpp."""

from collections.abc import Iterator

from .model import Body, Role
from .tree import Kind, Node, walk

MAX_NODES = 512
CHAINABLE = (Kind.INDEX, Kind.ELEMENT, Kind.SCALAR, Kind.GATHER, Kind.CALL, Kind.WHERE, Kind.CAST)


def _words(node: Node, positions: dict[str, int]) -> Iterator[str]:
    node = node.unnamed()
    head = node.operator.name if node.operator else node.kind.name.lower()
    yield f"{head} {node.dtype.name} {positions.get(node.name, 0)}"
    for argument in node.args:
        yield from _words(argument, positions)


def form(body: Body) -> str:
    """Empty if no chain can equal the row. A chain has one result, and no literals."""
    written = [operand for operand in body.operands if operand.value]
    if len(written) != 1 or written[0].role is Role.INOUT or not written[0].value:
        return ""
    value = written[0].value.unnamed()
    sink, roots = "map", [value]
    if body.scan:
        sink = f"{'inclusive' if body.scan.inclusive else 'exclusive'}_{body.scan.fold.name}"
    elif body.keep:
        sink, roots = "select", [value, body.keep]
    elif value.fold:
        sink, roots = value.fold.name, [value.args[0]]
    elif body.results:
        return ""
    chainable = all(node.kind in (*CHAINABLE, Kind.LOCAL) for node in walk(roots))
    if not chainable or sum(root.size for root in roots) > MAX_NODES:
        return ""
    positions = {operand.name: k for k, operand in enumerate(body.operands)}
    return " ".join([sink, *(word for root in roots for word in _words(root, positions))])
