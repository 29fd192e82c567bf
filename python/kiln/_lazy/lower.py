"""From a group of tasks to the body of one kernel.

Sizes, strides and addresses come with the launch, so that a new size compiles nothing.
"""

from collections.abc import Container
from functools import reduce
from math import prod
from typing import Any, NamedTuple

from .._types import SHORT
from .expressions import Access, Buffer, Expr, Kind, Task, Work
from .graph import I64, DType, number_of
from .ir import ir
from .layout import Layout, merged
from .operators import Value, computed
from .schedule import Group

LONGEST_FIXED_STRIDE = 16
"""A stride this short is compiled in. It is mostly the length of a short axis."""
WIDEST_FIXED_ROW = 8
"""On the CPU, a row's width is compiled in if it is at most this, and so too short for a vector."""
MOST_STREAMS = 12
"""Of vectors that a skeleton loads ahead, into registers."""


class Address(NamedTuple):
    buffer: Buffer
    offset: int
    size: int = 1


class Number(NamedTuple):
    slot: int


FAULT_FLAG, ABSENT = "fault flag", "absent"
Source = Address | Number | int | str
"""Where the argument for an operand comes from."""


def _type(dtype: DType) -> ir.DType:
    return ir.ALL_TYPES[SHORT[number_of(dtype)]]


class Lowering:
    def __init__(self, group: Group, needed: Container[Buffer], *, on_gpu: bool) -> None:
        """Only the `needed` buffers are written."""
        self._group, self._builder = group, ir.BodyBuilder()
        self._makers = {task.buffer: task for task in group.tasks if task.buffer in group.phases}
        self._values: dict[object, Value] = {}
        self._streams, self._flag, self._on_gpu = 0, "", on_gpu
        self._bases: dict[object, tuple[int, str]] = {}
        accesses = [access for access in group.accesses if access.layout.shape == group.shape]
        layouts = [access.layout for access in accesses if access.buffer not in self._makers]
        layouts += [t.layout for t in group.tasks if t.work is Work.STORE and t not in group.ends]
        self._layouts = layouts
        reach = max(abs(end) for layout in [*layouts, Layout((), ())] for end in layout.extent)
        gathered = [one.buffer.reach if one.buffer else 2**31 for one in accesses if one.steps]
        is_small = max(prod(group.shape), 2 * max([reach, *gathered])) < 2**31
        self._is_in_order = True
        """The skeleton's elements are in C order, so a contiguous array is one of its vectors."""
        wide = [one.layout for one in accesses if one.buffer and one.buffer.dtype.itemsize >= 4]
        self._is_spread = on_gpu and (
            any(
                any(layout.strides) and not layout.is_contiguous
                for layout in wide
                if layout in layouts
            )
            or (bool(gathered) and any(access.buffer is None for access in accesses))
        )
        """Neighbouring threads should take neighbouring elements, and not a pack each."""
        self._index_type = ir.I32 if on_gpu and is_small else ir.I64
        self._family = self._choose_family(on_gpu)
        self.body = self._finished([task for task in group.tasks if task.buffer in needed])
        self.sources = [
            self._builder.sources.get(o.name, prod(group.shape)) for o in self.body.operands
        ]

    def _choose_family(self, on_gpu: bool) -> ir.Skeleton:
        """Also says which counter of the skeleton each axis follows from."""
        group, shape = self._group, self._group.shape
        index, row, place = (
            ir.Node(kind, ir.I64) for kind in (ir.Kind.INDEX, ir.Kind.SEGMENT, ir.Kind.PLACE)
        )
        self._position = index
        axes, split = merged(shape, [layout.strides for layout in self._layouts]), group.split
        self._counters = [(index, axes)]
        if group.work is Work.STORE:
            stores_in_order = all(task.layout.is_contiguous for task in group.tasks)
            searches = any(
                part.kind is Kind.SEARCH for task in group.tasks for part in task.value.parts
            )
            if len(axes) <= 1 and stores_in_order and (searches or not (axes and self._is_spread)):
                return ir.SEARCH if searches else ir.MAP
            if crossed := self._crossed(axes):
                self._is_in_order = crossed == axes[-2]
                axes = [*(axis for axis in axes[:-1] if axis != crossed), crossed, axes[-1]]
            width = axes[-1][0]
            is_fixed = not on_gpu and width <= WIDEST_FIXED_ROW
            self._builder.cut("tiles" if crossed else "width", width, is_fixed)
            self._counters = [(row, axes[:-1]), (place, axes[-1:])]
            return ir.GRID
        flat: dict[Work, ir.Skeleton] = {
            Work.ROWS: ir.REDUCE,
            Work.SCAN: ir.SCAN,
            Work.SELECT: ir.SELECT,
            Work.SCATTER: ir.SCATTER,
        }
        if group.work in flat and prod(shape[:split]) == 1:
            if group.work is Work.ROWS and self._is_spread and group.ends == {*group.tasks}:
                self._builder.cut("columns", 1)
                self._position, self._counters = place, [(place, axes)]
                return ir.COLUMNS
            return flat[group.work]
        outer = merged(shape[:split], [layout.strides[:split] for layout in self._layouts])
        inner = merged(shape[split:], [layout.strides[split:] for layout in self._layouts])
        inner = [(size, split + axis) for size, axis in inner]
        by_columns = group.work is Work.COLUMNS
        self._builder.cut("columns" if by_columns else "width", prod(shape[split:]))
        self._position = place
        self._counters = (
            [(place, outer), (row, inner)] if by_columns else [(row, outer), (place, inner)]
        )
        return ir.COLUMNS if by_columns else ir.SEGMENTS

    def _crossed(self, axes: list[tuple[int, int]]) -> tuple[int, int] | None:
        """An earlier axis along which some array lies, while the last one strides through it."""
        *earlier, (width, last) = axes
        found = (
            (size, axis)
            for _, strides, _ in self._layouts
            for size, axis in earlier
            if min(size, width, abs(strides[last])) > LONGEST_FIXED_STRIDE
            and abs(strides[axis]) == 1
        )
        return next(found, None)

    def _is_vector(self, layout: Layout) -> bool:
        return self._is_in_order and layout.is_contiguous

    def _finished(self, tasks: list[Task]) -> ir.Body:
        builder, first, keep, kind = self._builder, self._group.tasks[0], None, ""
        if first.work is Work.SCATTER:
            target = builder.target(
                _type(first.buffer.dtype), Address(first.buffer, 0, prod(first.layout.shape))
            )
            place, *guards = (self._value(tree).node for tree in first.others)
            builder.scatter(target, first.fold, place, self._value(first.value).node, *guards)
        elif first.work is Work.SELECT:
            keep = self._value(first.others[0]).node
            builder.store(self._value(first.value).node, Address(first.buffer, 0))
            builder.end(None, Address(Buffer(I64, ()), 0))
        elif first.work is Work.SCAN:
            total = self._fold(first, ir.Kind.PREFIX if builder.segments else ir.Kind.FIELD)
            builder.store(total.readings[""], Address(first.buffer, 0))
            if not builder.segments:
                builder.initial(total, ABSENT)
                kind = "inclusive"
        else:
            for task in tasks:
                self._write(task)
            kind = ir.SHORT if self._family is ir.GRID and self._index_type is ir.I32 else ""
        return builder.finish(self._family, keep, kind)

    def _write(self, task: Task) -> None:
        value, address = self._result(task).node, Address(task.buffer, task.layout.offset)
        if task in self._group.ends:
            return self._builder.end(value, address)
        place = None if self._is_vector(task.layout) else self._offset(task.buffer, task.layout)
        return self._builder.store(value, address, place.node if place else None)

    def _fold(self, task: Task, kind: ir.Kind = ir.Kind.FIELD) -> ir.Total:
        total = ir.fold(task.fold, self._value(task.value).node, self._position, kind)
        self._builder.totals.append(total)
        return total

    def _result(self, task: Task) -> Value:
        if task.work is Work.STORE:
            return self._value(task.value)
        if task not in self._values:
            self._values[task] = self._wrap(self._fold(task).readings[""])
        return self._values[task]

    def _wrap(self, node: ir.Node) -> Value:
        return Value(node, self._builder)

    def _value(self, tree: Expr) -> Value:
        for part in tree.parts:
            if part not in self._values:
                self._values[part] = self._part(part, [self._values[arg] for arg in part.args])
        return self._values[tree]

    def _part(self, part: Expr, args: list[Value]) -> Value:
        builder, dtype = self._builder, _type(part.dtype)
        match part.kind:
            case Kind.CALL:
                return computed(self._name_of(part), args, dtype, on_gpu=self._on_gpu)
            case Kind.NUMBER:
                return self._wrap(builder.word(dtype, Number(part.data)))
            case Kind.CONSTANT:
                return self._wrap(
                    ir.typed.truth(part.data)
                    if dtype is ir.BOOL
                    else ir.typed.literal(part.data, dtype)
                )
            case Kind.INDEX:
                self._flag = self._flag or builder.fault_flag(FAULT_FLAG)
                length = builder.word(ir.I64, part.data.length)
                return self._wrap(builder.named(builder.checked(args[0].node, length, self._flag)))
            case Kind.SEARCH:
                (buffer, layout, _), after_equals = part.data
                vector = builder.vector(
                    args[0].node.dtype, Address(buffer, layout.offset, layout.shape[0])
                )
                found = ir.typed.search(
                    vector, args[0].node.dtype, args[0].node, after_equals=after_equals
                )
                return self._wrap(builder.named(found))
            case Kind.READ:
                return self._read(part.data, args, dtype)

    def _name_of(self, call: Expr) -> Any:
        """Beside a fold, CUDA's own division is the quicker, unless a mask makes many zeros."""
        if call.data != "divide" or not self._on_gpu:
            return call.data
        is_masked = any(part.data == "where" for part in call.args[0].parts)
        folds = self._group.work in (Work.ROWS, Work.COLUMNS)
        return "divide" if folds and not is_masked else "divide_without_branch"

    def _read(self, access: Access, indices: list[Value], dtype: ir.DType) -> Value:
        builder, (buffer, layout, steps) = self._builder, access
        if buffer in self._makers:
            return self._result(self._makers[buffer])
        if (
            dtype is ir.BOOL and not self._on_gpu
        ):  # g++ vectorises a load of bytes, but not of bools.
            return self._read(access, indices, ir.U8).not_equal(0)
        if buffer and not steps and not any(layout.strides):
            return self._wrap(builder.scalar(dtype, Address(buffer, layout.offset)))
        if buffer and not steps and self._is_vector(layout) and self._streams < MOST_STREAMS:
            self._streams += 1
            return self._wrap(builder.element(dtype, Address(buffer, layout.offset)))
        offset = self._offset(buffer, layout)
        for k, (index, step) in enumerate(zip(indices, steps, strict=True)):
            offset = offset + self._scaled(index.to(self._index_type), step, (buffer, steps, k))
        if buffer is None:
            return offset.to(dtype) + self._wrap(builder.word(dtype, layout.offset))
        address, distance = self._address(buffer, layout, dtype)
        return self._wrap(
            builder.named(
                builder.load(address, dtype, (offset + distance if distance else offset).node)
            )
        )

    def _address(self, buffer: Buffer, layout: Layout, dtype: ir.DType) -> tuple[str, int]:
        """The channels of one pixel share an address, so a compiler sees them as neighbours."""
        key = (buffer, layout.strides)
        shortest = min((abs(stride) for stride in layout.strides if stride), default=0)
        if (
            key in self._bases
            and abs(layout.offset - self._bases[key][0]) < shortest <= LONGEST_FIXED_STRIDE
        ):
            return self._bases[key][1], layout.offset - self._bases[key][0]
        self._bases[key] = (
            layout.offset,
            self._builder.address(dtype, Address(buffer, layout.offset)),
        )
        return self._bases[key][1], 0

    def _scaled(self, index: Value, stride: int, key: object) -> Value:
        if abs(stride) <= LONGEST_FIXED_STRIDE:
            return index if stride == 1 else index * stride
        if key not in self._values:
            self._values[key] = self._wrap(self._builder.word(index.node.dtype, stride))
        return index * self._values[key]

    def _offset(self, buffer: Buffer | None, layout: Layout) -> Value:
        """Of the element, from the layout's first."""
        key = (buffer, layout.strides)
        if key not in self._values:
            terms = [
                self._scaled(self._coordinate(counter, k), layout.strides[axis], (*key, axis, None))
                for counter, (_, axes) in enumerate(self._counters)
                for k, (_, axis) in enumerate(axes)
                if layout.strides[axis]
            ]
            self._values[key] = (
                reduce(Value.__add__, terms)
                if terms
                else self._wrap(ir.typed.literal(0, self._index_type))
            )
        return self._values[key]

    def _quotient(self, counter: int, k: int) -> Value:
        """The counter without the axes after the k-th."""
        node, axes = self._counters[counter]
        if (key := ("quotient", counter, k)) not in self._values:
            if k == len(axes) - 1:
                self._values[key] = self._wrap(node).to(self._index_type)
            else:
                divided = self._builder.divided(self._quotient(counter, k + 1).node, axes[k + 1][0])
                self._values[key] = self._wrap(self._builder.named(divided))
        return self._values[key]

    def _coordinate(self, counter: int, k: int) -> Value:
        if (key := ("coordinate", counter, k)) not in self._values:
            value = self._quotient(counter, k)
            if k > 0:
                size = self._wrap(
                    self._builder.word(self._index_type, self._counters[counter][1][k][0])
                )
                value = value - self._quotient(counter, k - 1) * size
            self._values[key] = value
        return self._values[key]
