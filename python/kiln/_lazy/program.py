"""Turns a graph into launches that the native module can run: see native/program.cpp."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from .. import _native
from .._compile import kernel_for
from .._native import From
from .._types import SHORT
from . import lower
from .expressions import Buffer
from .graph import Graph, cached, number_of, remember
from .ir import ir
from .layout import Shape
from .lower import Address, Lowering
from .normal import Normaliser
from .schedule import Group, Scheduler

ALIGNMENT = 256


class Source(NamedTuple):
    kind: From
    slot: int = 0
    value: int = 0
    """A constant, or the bytes from a buffer's start."""
    size: int = 0


class Launch(NamedTuple):
    kernel: _native.Kernel
    n: int
    in_place: bool
    sources: list[Source]


class Allocation(NamedTuple):
    shape: Shape
    type: int


class Record(NamedTuple):
    allocations: list[Allocation]
    """The roots, and then one for all temporary buffers."""
    launches: list[Launch]
    written: list[int]
    """The slots of leaves."""
    checks: bool


@dataclass(frozen=True, slots=True)
class Plan:
    program: _native.Program
    kernels: list[str]
    """A line on each."""
    elements: int


def lowerings(graph: Graph, *, on_gpu: bool, unrolls: bool = True) -> list[tuple[Group, Lowering]]:
    """One for each kernel. Whatever no later kernel reads is left out."""
    normal = Normaliser(graph, on_gpu=on_gpu, unrolls=unrolls)
    needed = {*normal.roots, *normal.leaves.values(), *normal.checks}
    lowered = []
    for group in reversed(Scheduler(normal).groups):
        if any(task.buffer in needed for task in group.tasks):
            lowering = Lowering(group, needed, on_gpu=on_gpu)
            needed |= {source.buffer for source in lowering.sources if isinstance(source, Address)}
            lowered.append((group, lowering))
    return lowered[::-1]


def _arena(uses: list[list[Buffer]]) -> tuple[dict[Buffer, int], int]:
    """A place for each temporary buffer, which a later one may take over; and the bytes in all."""
    last = {buffer: k for k, buffers in enumerate(uses) for buffer in buffers}
    spans: dict[Buffer, tuple[int, int]] = {}
    for k, buffers in enumerate(uses):
        for buffer in buffers:
            if buffer in spans or buffer.leaf is not None or buffer.root is not None:
                continue
            start, size = 0, -(-buffer.size * buffer.dtype.itemsize // ALIGNMENT) * ALIGNMENT
            for begin, end in sorted(span for other, span in spans.items() if last[other] >= k):
                start = start if start + size <= begin else max(start, end)
            spans[buffer] = (start, start + size)
    return {buffer: span[0] for buffer, span in spans.items()}, max(
        (end for _, end in spans.values()), default=0
    )


def _kernel(body: ir.Body, device: int) -> _native.Kernel:
    return kernel_for([ir.identity_of(body)], device, "", lambda: (ir.row_of(body), body))[0]


def _described(group: Group, body: ir.Body) -> str:
    folds = [task.fold for task in group.tasks if task.fold]
    return f"{body.family.folder} over {group.shape}" + (f": {', '.join(folds)}" if folds else "")


def _planned(graph: Graph, leaves: int, device: int) -> Plan:
    lowered = lowerings(graph, on_gpu=device >= 0)
    uses = [
        [s.buffer for s in lowering.sources if isinstance(s, Address)] for _, lowering in lowered
    ]
    places, arena_bytes = _arena(uses)

    def source(given: object) -> Source:
        match given:
            case Address(buffer, offset, size):
                own = len(graph.roots) if buffer.root is None else buffer.root
                slot = leaves + own if buffer.leaf is None else buffer.leaf
                return Source(
                    From.BUFFER, slot, places.get(buffer, 0) + offset * buffer.dtype.itemsize, size
                )
            case lower.Number(slot):
                return Source(From.NUMBER, slot)
            case int():
                return Source(From.CONSTANT, value=given)
        return Source(From.FAULT_FLAG if given == lower.FAULT_FLAG else From.ABSENT)

    bodies = [lowering.body for _, lowering in lowered]
    with ThreadPoolExecutor() as compilers:
        each = compilers.map if len(bodies) > 1 else map
        kernels = [*each(_kernel, bodies, [device] * len(bodies))]
    launches = [
        Launch(
            kernel,
            prod(group.shape),
            any(t.buffer.leaf is not None for t in group.tasks),
            [*map(source, lowering.sources)],
        )
        for kernel, (group, lowering) in zip(kernels, lowered, strict=True)
    ]
    allocations = [Allocation(root.shape, number_of(root.dtype)) for root in graph.roots]
    allocations += [Allocation((arena_bytes,), SHORT.index("u8"))] if arena_bytes else []
    writes = [*graph.updates, *filter(None, [graph.last_write])]
    checks = any(lower.FAULT_FLAG in lowering.sources for _, lowering in lowered)
    record = Record(
        allocations, launches, [write.slot for write in writes if write.is_leaf], checks
    )
    described = [_described(group, lowering.body) for group, lowering in lowered]
    return Plan(_native.Program(record), described, sum(launch.n for launch in launches))


def plan_of(graph: Graph, leaves: int, device: int) -> tuple[Plan, bool]:
    """The plan, and whether it is new."""
    key = (graph, leaves, device)
    if plan := cached.get(key):
        return plan, False
    return remember(key, _planned(graph, leaves, device)), True
