"""One call of a fused function: what it has computed and written since kernels last ran."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import ref

import numpy as np

from .. import _native
from .._types import Array
from . import graph
from .array import Deferred, Lazy, Listener, Proxy, Selected
from .graph import I64, DType, Graph, Node, Op, UnsupportedError, Weak, Write
from .homes import Home, home_class
from .layout import Layout, Shape, View, contiguous, memory_order, transposing
from .memory import HostView, Memory
from .program import plan_of

MOST_PENDING = 128
"""After so many operations the kernels run, so that a long loop has pieces that repeat."""
MOST_VIEWS = 16
MOST_COPIED_BYTES = 1 << 20
"""A larger array from outside is read at once, before the function can change it."""
INTEGER_BITS = (7, 8, 15, 16, 31, 32, 63, 64)

# On a CPU, many small steps are faster in NumPy. Each step must repay what it costs, counted in the
# elements that a kernel could have taken in that time.
STEP_COST, RUN_COST, PLAN_COST = 20_000, 80_000, 2_000_000
FREE_PLANS = 12
MOST_DEBT = 48 * STEP_COST


class OutOfBoundsError(IndexError):
    """A kernel has met such an index."""


@dataclass
class Log:
    kernels: list[str] = field(default_factory=list)
    delegated: list[str] = field(default_factory=list)
    copies: list[str] = field(default_factory=list)
    graphs: list[tuple[Graph, list[Memory], list[Any]]] = field(default_factory=list)


class Recorder(Listener):
    def __init__(self, home: Home, log: Log | None = None) -> None:
        self.home, self.log, self.library = home, log, home.name
        self.made: list[ref[Lazy]] = []
        self.limit = MOST_PENDING
        """With more in `made`, the next operation calls `catch_up` first."""
        self.is_eager = False
        """Everything goes to the arrays' own library from now on."""
        self.numbers: list[Any] = []
        self.checks: list[Node] = []
        self.reads_outside = False
        self.arguments: list[Lazy] = []
        self.leaves: list[Memory] = []
        self._last_write: tuple[Lazy, Write] | None = None
        self._foreign: list[ref[Lazy]] = []
        self._shared: list[ref[HostView]] = []
        self._debt = self._plans = 0
        self.launches = 0
        self.defers_checks = False
        """The latest operation has left its indices for a kernel to check."""
        self.is_repeatable = True
        """So far it has only recorded, and what it records depends on no array's contents."""

    # ---- Arrays and numbers

    def new(self, node: Node, is_scalar: bool = False) -> Lazy:
        return Lazy(self, node.shape, node.dtype, node, is_scalar)

    def like(self, node: Node, operands: Sequence[Any], is_scalar: bool = False) -> Lazy:
        """A new array whose axes lie as those of its operands do, as in NumPy's order "K"."""
        order = self.order_like(node.shape, operands)
        return self.new(node, is_scalar) if order is None else self.in_order(node, order)

    def order_like(self, shape: Shape, operands: Sequence[Any]) -> Sequence[int] | None:
        """None for C order."""
        arrays = [x for x in operands if type(x) is Lazy and x.recorder is self]
        if self.library != "jax" and any(array.is_permuted for array in arrays):
            return memory_order(len(shape), tuple(x.layout for x in arrays))
        return None

    def in_order(self, node: Node, order: Sequence[int] | None) -> Lazy:
        if order is None:
            return self.new(node)
        owner = self.new(graph.view(node, transposing(node.shape, order)))
        return self.view(owner, transposing(owner.extents, [*map(order.index, range(len(order)))]))

    def of_memory(self, memory: Memory) -> Lazy:
        array = Lazy(self, memory.layout.shape, memory.dtype, None)
        array.memory, self.is_repeatable = memory, False
        array.is_permuted = _is_permuted(memory.layout)
        self._foreign.append(ref(array))
        if len(self._foreign) > 4 * MOST_PENDING:
            self._foreign = [one for one in self._foreign if one() is not None]
        return array

    def hand_over(self, new: Proxy, stand_in: Proxy) -> None:
        """The stand-in of a replay takes the place of an array that has just been made."""
        for name in ("recorder", "position", *type(new).__slots__):
            setattr(stand_in, name, getattr(new, name))
        for references in (self.made, self._foreign):
            if references and references[-1]() is new:
                references[-1] = ref(stand_in)  # type: ignore[arg-type]
        if type(stand_in) is Lazy and stand_in.node and self.made[-1]() is not stand_in:
            self.made.append(ref(stand_in))

    def view(self, array: Lazy, how: View) -> Lazy:
        parent = array.owner
        is_opaque = parent.memory is not None and parent.memory.native is None
        if is_opaque or 0 in how.shape or len(array.views) == MOST_VIEWS:
            raise UnsupportedError
        if array.is_scalar:
            return self.new(graph.view(self.node(array), how))
        view = Lazy(self, how.shape, array.dtype, None)
        view.parent, view.views = parent, (*array.views, how)
        view.is_permuted = _is_permuted(view.layout)
        return view

    def node(self, array: Lazy) -> Node:
        if array.node:
            return array.node
        if array.parent is not None:
            node = self.node(array.parent)
            for how in array.views:
                node = graph.view(node, how)
            return node
        memory = array.memory
        if memory is None or memory.native is None:
            raise UnsupportedError
        array.slot = len(self.leaves)
        array.node = graph.node(
            Op.LEAF, array.extents, array.dtype, (), (array.slot, memory.layout)
        )
        self.leaves.append(memory)
        self.made.append(ref(array))
        return array.node

    def weak(self, value: float) -> Weak:
        slot = len(self.numbers)
        self.numbers.append(value)
        if isinstance(value, float):
            return Weak(slot, 0.0, True)
        length = (value if value >= 0 else ~value).bit_length()
        for bits in INTEGER_BITS:
            if length <= bits:
                return Weak(slot, 2**bits - 1 if value >= 0 else -(2**bits), False)
        raise UnsupportedError

    def number(self, value: Any, dtype: DType) -> Node:
        graph.number_of(dtype)
        self.numbers.append(value)
        return graph.node(Op.NUMBER, (), dtype, (), len(self.numbers) - 1)

    def array(self, value: Any) -> Lazy:
        """Whatever NumPy would take as an array. This may run kernels, so take nodes only after."""
        kind: Any = type(value)
        if kind is Lazy or issubclass(kind, Proxy):
            return (
                self.resolved(value)
                if value.recorder is self
                else self._outside(value.recorder.in_library(value))
            )
        if kind in (bool, int, float) or issubclass(kind, np.number | np.bool_):
            dtype = np.asarray(value).dtype
            return self.new(self.number(bool(value) if kind is np.bool_ else value, dtype), True)
        if kind in (list, tuple, range):
            return self._outside(np.array(value))
        if home_class(kind) is None:
            raise UnsupportedError
        return self._outside(value)

    def _outside(self, array: Array) -> Lazy:
        """An array that the function has made itself, or found in a global."""
        memory = Memory.of(array, "an array from outside")
        if memory.native is None:
            raise UnsupportedError
        if any(
            one.is_dirty and one.memory and one.memory.overlaps(memory) for one in self.arguments
        ):
            self.run()
        if type(array) is np.ndarray and (formula := self._formula_of(array)):
            return self.new(formula)
        if memory.native.device != self.home.device:
            if type(array) is not np.ndarray:
                raise ValueError(
                    "an array from outside the function is on another device than its arguments"
                )
            self.note_copy(array, "to the GPU")
            return self.of_memory(Memory.of(self.home.upload(array), "a copy"))
        if type(array) is np.ndarray and array.nbytes <= MOST_COPIED_BYTES:
            return self.of_memory(Memory.of(array.copy(), "a copy"))
        self.reads_outside = memory.may_alias = True
        return self.of_memory(memory)

    def _formula_of(self, host: Array) -> Node | None:
        """What `np.full` and `np.arange` make needs no copy on a GPU."""
        if self.home.device < 0:
            return None
        if _native.is_constant(host):
            return graph.broadcast(self.number(host.flat[0].item(), host.dtype), host.shape)
        if _native.counts(host):
            return graph.node(Op.POSITIONS, host.shape, I64, (), contiguous(host.shape))
        return None

    def resolved(self, array: Proxy) -> Lazy:
        if type(array) is Lazy:
            return array
        if isinstance(array, Deferred):
            if array.found is None:
                array.compute()
            assert array.found is not None
            return array.found
        assert isinstance(array, Selected)
        if array.found is None:
            assert array.mask is not None and array.values is not None
            array.found = self.selection(array.mask, array.values)
            array.mask = array.values = None
        return array.found

    def selection(self, mask: Lazy, values: Lazy) -> Lazy:
        """Of one shape. It waits for the count."""
        (count,) = self.totals(mask, "sum")
        if count == 0:
            empty = np.empty(0, values.dtype)
            return self.of_memory(
                Memory.of(empty if self.home.device < 0 else self.home.upload(empty), "a selection")
            )
        return self.new(
            graph.node(Op.SELECT, (count,), values.dtype, (self.node(mask), self.node(values)))
        )

    def totals(self, array: Lazy, *folds: str) -> list[int]:
        """Of all its elements as integers, now. Unless that is dear, all else stays pending."""
        if self._last_write or not _is_shallow(self.node(array)):
            self.run()
        whole, axes = graph.cast(self.node(array), I64), tuple(range(array.ndim))
        parts = tuple(graph.node(Op.REDUCE, (), I64, (whole,), (fold, axes)) for fold in folds)
        layouts = tuple(Layout((), (), k) for k in range(len(folds)))
        (found,) = self._launch(
            Graph((graph.node(Op.ASSEMBLE, (len(folds),), I64, parts, layouts),))
        )
        return self._read(found, found.layout).tolist()  # type: ignore[no-any-return]

    # ---- Writes

    def require_writable(self, target: Lazy) -> None:
        """NumPy refuses a read-only target before it looks at any index."""
        memory = target.owner.memory
        if target.is_broadcast or target.layout.may_overlap_itself:
            raise UnsupportedError
        if (
            memory
            and not memory.is_writable
            and (memory.is_argument or memory.may_alias or type(memory.array) is np.ndarray)
        ):
            raise UnsupportedError

    def write(
        self, target: Lazy, value: Lazy, place: Lazy | None = None, how: str = "assign"
    ) -> None:
        """`value` has the target's type. With a `place`, it is scattered to those offsets."""
        self.require_writable(target)
        owner = target.owner
        memory, layout = owner.memory, target.layout
        if self.checks and memory and (memory.is_argument or memory.may_alias):
            self.run()  # An index that is out of bounds must stop the function before this write.
        old = self.node(owner)
        node = graph.broadcast(self.node(value), target.extents if place is None else place.extents)
        if memory and not memory.is_writable:
            owner.memory = None
        memory = owner.memory
        is_aliased = memory is not None and self._is_aliased(memory)
        if (
            place is None
            and not is_aliased
            and (patched := graph.patched(old, target.views, node, may_split=memory is None))
        ):
            owner.node, owner.is_dirty = patched, memory is not None
            return
        offsets = None if place is None else self.node(place)
        self._last_write = (
            owner,
            Write(
                0, False, layout if place is None else owner.layout, node, is_aliased, offsets, how
            ),
        )
        self.limit = -1

    def has_writes(self) -> bool:
        """Whether the pending work changes memory that exists."""
        return bool(self._last_write) or any(
            (a := one()) is not None and a.is_dirty for one in self.made
        )

    def _is_aliased(self, memory: Memory) -> bool:
        others = (array.memory for one in self._foreign if (array := one()) is not None)
        return memory.may_alias or any(
            other is not memory and other and other.overlaps(memory)
            for other in (*others, *self.leaves)
        )

    # ---- Running

    def catch_up(self) -> None:
        self.run()
        self._shared = [one for one in self._shared if one()]
        if self.is_eager or self._shared:
            self.limit = -1
            raise UnsupportedError

    def pending(self) -> tuple[Graph | None, list[Lazy]]:
        """The work that is left, and the arrays that are its roots."""
        live = [array for one in self.made if (array := one()) is not None]
        roots = [array for array in live if array.memory is None]
        updates = [Write(a.slot, True, a.layout, a.node) for a in live if a.is_dirty and a.node]
        last = None
        if self._last_write:
            owner, last = self._last_write
            slot = owner.slot if owner.memory else [*map(id, roots)].index(id(owner))
            last = last._replace(slot=slot, is_leaf=owner.memory is not None)
        nodes: Any = tuple([root.node for root in roots])
        work = Graph(nodes, tuple(updates), last, tuple(self.checks))
        return work if any(work) else None, roots

    def run(self) -> None:
        """Afterwards every array that is still in use has its memory."""
        work, roots = self.pending()
        try:
            for root, memory in zip(roots, self._launch(work) if work else [], strict=True):
                root.memory = memory
        finally:
            for one in self.made:
                if (array := one()) is not None:
                    array.node, array.is_dirty = None, False
            self.made, self.numbers, self.checks, self.leaves = [], [], [], []
            self._last_write = None
            self.reads_outside = self.is_repeatable = False
            self.limit = -1 if self.is_eager or self._shared else MOST_PENDING

    def _launch(self, work: Graph) -> list[Memory]:
        plan, is_new = plan_of(work, len(self.leaves), self.home.device)
        self._plans, self.launches = self._plans + is_new, self.launches + 1
        self.charge(RUN_COST + PLAN_COST * (is_new and self._plans > FREE_PLANS) - plan.elements)
        if self.log:
            self.log.kernels += plan.kernels
            self.log.graphs.append((work, self.leaves, self.numbers))
        leaves: Any = [leaf.native for leaf in self.leaves]
        try:
            made = plan.program.run(self.home.like, leaves, self.numbers)
        except IndexError as error:
            raise OutOfBoundsError(*error.args) from None
        return [
            Memory(one, one.array, root.dtype, contiguous(root.shape))
            for one, root in zip(made, work.roots, strict=False)
        ]

    def charge(self, cost: int) -> None:
        self._debt, self.is_repeatable = self._debt + cost, False
        if self._debt > MOST_DEBT and self.home.device < 0:
            self.become_eager()

    def become_eager(self) -> None:
        self.is_eager, self.limit = True, -1

    def note_copy(self, host: Array, where: str) -> None:
        if self.log:
            self.log.copies.append(f"{host.dtype} {host.shape} {where}")

    # ---- Reading

    def _read(self, memory: Memory, layout: Layout) -> Array:
        return (
            HostView(memory, layout).array() if self.home.device < 0 else self.home.download(memory)
        )

    def _alone(self, array: Lazy) -> Memory:
        """A contiguous copy."""
        copy = self.new(self.node(array))
        self.run()
        assert copy.memory
        return copy.memory

    def memory_of(self, array: Lazy) -> Memory:
        self.is_repeatable = False
        if self.made:
            self.run()
        memory = array.owner.memory
        if memory is None:
            raise IndexError("this array was never computed, since an index was out of bounds")
        return memory

    def on_host(self, array: Proxy, *, shares: bool = False) -> Array:
        """On the CPU the memory itself. With `shares`, the function gets to keep it."""
        array = self.resolved(array)
        memory = self.memory_of(array)
        if self.home.device >= 0:
            is_whole = memory.native is None or (
                array.parent is None and memory.layout.is_contiguous
            )
            host = self.home.download(memory if is_whole else self._alone(array))
            if host.ndim:
                self.note_copy(host, "to the host")
            if shares or array.is_broadcast:
                host.flags.writeable = False
            return host
        if memory.native is None:
            return np.asarray(memory.array)
        if type(memory.array) is np.ndarray and array.parent is None and not shares:
            return memory.array
        view = HostView(memory, array.layout)
        if shares:
            self._shared.append(ref(view))
            self.limit = -1
        host = view.array()
        if array.is_broadcast:
            host.flags.writeable = False
        return host

    def in_library(self, array: Proxy) -> Array:
        """As the function's caller would get it. Others may then write to it at any time."""
        found = self.finished(array)
        self.become_eager()
        return found

    def finished(self, array: Proxy) -> Array:
        array, home = self.resolved(array), self.home
        memory = self.memory_of(array)
        if array.parent is not None:
            view = home.view(memory, array.layout)
            return home.in_kind(self._alone(array).array) if view is None else view
        found = memory.array if memory.is_argument else home.in_kind(memory.array)
        return found[()] if array.is_scalar and home.name == "numpy" else found


def _is_permuted(layout: Layout) -> bool:
    return len(layout.shape) > 1 and memory_order(len(layout.shape), (layout,)) is not None


def _is_shallow(node: Node, depth: int = 4) -> bool:
    """Whether it is quick to compute twice."""
    is_elementwise = node.op in (Op.CALL, Op.VIEW) and depth > 0
    return not node.args or (
        is_elementwise and all(_is_shallow(arg, depth - 1) for arg in node.args)
    )
