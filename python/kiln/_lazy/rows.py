"""Prints the one kernel of a fused call as a row of a pattern table."""

from typing import Any

import numpy as np

from .. import _native
from .graph import Marked
from .ir import ir
from .lower import Address, Number
from .program import lowerings
from .recorder import Log
from .reductions import Count


class NamedInt(int, Marked):
    name: str


class NamedFloat(float, Marked):
    name: str


def named(name: str, value: Any) -> Any:
    """A Python number that can be told from an equal constant."""
    if type(value) not in (int, float):
        return value
    number = NamedInt(value) if type(value) is int else NamedFloat(value)
    number.name = name
    return number


def row_text(name: str, log: Log, names: dict[int, str]) -> str:
    """`names` has that of each array among the arguments, by its identity."""
    try:
        return _row_text(name, log, names)
    except ir.NotARowError as error:
        raise _native.Error(f"{name} is not one row of a table, because {error}") from None


def _row_text(name: str, log: Log, names: dict[int, str]) -> str:
    if log.delegated:
        raise ir.NotARowError(f"it leaves {log.delegated[0]} to the arrays' library")
    graph, leaves, numbers = log.graphs[-1] if log.graphs else (None, [], [])
    counts_first = (
        len(log.graphs) == 2 and graph and any(root.op.name == "SELECT" for root in graph.roots)
    )
    kernels = (
        lowerings(graph, on_gpu=True, unrolls=False)
        if graph and (len(log.graphs) == 1 or counts_first)
        else []
    )
    if len(kernels) != 1:
        raise ir.NotARowError("it takes several kernels, or none")
    lowering = kernels[0][1]
    spellings, scalars = {}, {}
    for operand, source in zip(lowering.body.operands, lowering.sources, strict=True):
        t = operand.dtype.name
        match source:
            case Address(buffer) if buffer.leaf is not None:
                if source.offset or id(leaves[buffer.leaf].array) not in names:
                    raise ir.NotARowError("it reads a part of an array, or one that is no argument")
                spellings[operand.name] = names[id(leaves[buffer.leaf].array)]
            case Address(buffer):
                spellings[operand.name] = f"result_{buffer.root}"
            case Number(slot) if isinstance(numbers[slot], NamedInt | NamedFloat):
                spellings[operand.name] = scalars[operand.name] = numbers[slot].name
            case Number(slot):
                spellings[operand.name] = (
                    f"{t}(sum(i64(1)))"
                    if isinstance(numbers[slot], Count)
                    else f"{t}({np.asarray(numbers[slot]).item()!r})"
                )
            case _:
                spellings[operand.name] = operand.name
    return ir.table_text(name, lowering.body, spellings, scalars)
