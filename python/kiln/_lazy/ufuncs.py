"""Records elementwise operations. NumPy decides their types."""

import operator
from functools import partial
from typing import Any

import numpy as np

from . import graph
from .array import BINARY, Lazy, Proxy, Selected
from .graph import (
    BOOL,
    F16,
    F32,
    I32,
    I64,
    DType,
    Node,
    Op,
    UnsupportedError,
    Weak,
    cached,
    remember,
)
from .layout import Layout, fixing
from .memory import Memory
from .operators import BY_KIND
from .recorder import Recorder
from .rules import RULES, rule

FIXED_EXPONENTS = (0, 1, 2, 3, 4, 0.5, 1.5, -1, -2, -0.5, -1.5)
"""These powers of floats are products and roots."""
LARGEST_INTEGER_EXPONENT = 64
FURTHEST_EXPONENT = 4096
"""Of two. Beyond it, every float overflows or vanishes."""


def is_number(value: object) -> bool:
    """Whether it is Python's own, and so has no dtype."""
    return type(value) in (int, float) or issubclass(type(value), graph.Marked)


def operands_of(recorder: Recorder, values: tuple[Any, ...]) -> list[Node | Weak]:
    arrays: list[Any] = [value if is_number(value) else recorder.array(value) for value in values]
    return [recorder.node(x) if type(x) is Lazy else recorder.weak(x) for x in arrays]


def _types(operands: list[Node | Weak]) -> list[DType | float]:
    return [x.dtype if isinstance(x, Node) else x.sample for x in operands]


def common_type(operands: list[Node | Weak]) -> DType:
    return graph.promoted(*_types(operands))


def _loop(ufunc: np.ufunc, operands: list[Node | Weak]) -> list[DType]:
    """The types that NumPy computes in, and last that of the result."""
    common = common_type(operands)
    given = [x.dtype if isinstance(x, Node) else common for x in operands]
    loop = ufunc.resolve_dtypes((*(F16 if graph.is_bfloat(t) else t for t in given), None))
    return [graph.restored(dtype, given) for dtype in loop]


def _call(ufunc: np.ufunc, operands: list[Node | Weak]) -> Node:
    *inputs, output = _loop(ufunc, operands)
    if len(set(inputs)) > 1 or ufunc.__name__ not in BY_KIND.get(inputs[0].kind, ()):
        raise UnsupportedError
    graph.number_of(inputs[0])
    return graph.call(ufunc.__name__, output, *map(graph.cast, operands, inputs))


def _fixed_power(base: Node, exponent: float) -> Node | None:
    dtype = _loop(np.power, [base, Weak(0, exponent, isinstance(exponent, float))])[-1]
    if base.dtype == BOOL:
        raise UnsupportedError
    is_fixed = (
        exponent in FIXED_EXPONENTS
        if graph.is_real(dtype)
        else 0 <= exponent <= LARGEST_INTEGER_EXPONENT
    )
    return (
        graph.node(Op.CALL, base.shape, dtype, (graph.cast(base, dtype),), ("power", exponent))
        if is_fixed
        else None
    )


def _shared_mask(values: tuple[Any, ...]) -> Lazy | None:
    """If all that are not scalars were selected by one mask, and still wait for it."""
    masks: list[Any] = [x.mask for x in values if type(x) is Selected]
    others = [x for x in values if type(x) is not Selected]
    if not masks or any(
        mask is None or mask.node is None or mask.node is not masks[0].node for mask in masks
    ):
        return None
    return (
        masks[0]
        if all(x.is_scalar if type(x) is Lazy else np.isscalar(x) for x in others)
        else None
    )


def elementwise(recorder: Recorder, ufunc: np.ufunc, *values: Any) -> Lazy | Selected:
    if ufunc.signature or ufunc.nout > 1 or ufunc is np.ldexp:
        return RULES.get(ufunc, _unsupported)(recorder, *values)  # type: ignore[no-any-return]
    if ufunc is np.absolute and values[0].dtype.kind == "c":
        return _magnitude(recorder, values[0])
    if (mask := _shared_mask(values)) is not None:
        whole = [x.values if type(x) is Selected else x for x in values]
        return Selected(mask, recorder.resolved(elementwise(recorder, ufunc, *whole)))
    if ufunc is np.power and is_number(values[1]):
        base = recorder.node(recorder.array(values[0]))
        key: tuple[object, ...] = (ufunc, base, (type(values[1]), values[1]))
        if node := cached.get(key) or _fixed_power(base, values[1]):
            return recorder.like(remember(key, node), values, not node.shape)
    operands = operands_of(recorder, values)
    if ufunc is np.power and not graph.is_real(common_type(operands)):
        return _whole_power(recorder, *values)
    key = (ufunc, *operands)
    node = cached.get(key) or remember(key, _call(ufunc, operands))
    return recorder.like(node, values, not node.shape)


def _whole_power(recorder: Recorder, base: Any, exponent: Any) -> Lazy:
    """NumPy refuses a negative exponent, so this waits for the least."""
    if is_number(exponent):
        least = exponent
    else:
        exponent = recorder.array(exponent)
        (least,) = recorder.totals(exponent, "min") if exponent.dtype.kind == "i" else (0,)
    if least < 0:
        raise UnsupportedError
    node = _call(np.power, operands_of(recorder, (base, exponent)))
    return recorder.like(node, (base, exponent), not node.shape)


def _magnitude(recorder: Recorder, z: Proxy) -> Lazy:
    """Kernels have no complex numbers, but can read their parts."""
    if (
        z.recorder is not recorder
        or z.is_scalar
        or recorder.library not in ("numpy", "cupy", "torch")
    ):
        raise UnsupportedError
    pairs = Memory.of(recorder.memory_of(recorder.resolved(z)).array.real, "a real part")
    if pairs.native is None:
        raise UnsupportedError
    shape, strides, _ = pairs.layout
    pairs.layout = Layout((*shape, 2), (*strides, 1))  # Each imaginary part follows its real one.
    both = recorder.of_memory(pairs)
    parts = (recorder.view(both, fixing(both.extents, len(shape), k)) for k in (0, 1))
    return recorder.resolved(elementwise(recorder, np.hypot, *parts))


def _unsupported(*_: object) -> None:
    raise UnsupportedError


def converted(recorder: Recorder, array: Lazy, dtype: DType) -> Lazy:
    return (
        array
        if array.dtype == dtype
        else recorder.like(graph.cast(recorder.node(array), dtype), [array], array.is_scalar)
    )


def assign_result(recorder: Recorder, out: Any, result: Proxy) -> Lazy:
    """As a ufunc fills its `out`."""
    (out,) = out if type(out) is tuple else (out,)
    if not isinstance(out, Proxy) or out.recorder is not recorder or out.is_scalar:
        raise UnsupportedError
    target, value = recorder.resolved(out), recorder.resolved(result)
    if not (graph.is_real(target.dtype) or np.can_cast(value.dtype, target.dtype, "same_kind")):
        raise UnsupportedError
    recorder.write(target, converted(recorder, value, target.dtype))
    return out  # type: ignore[return-value]


def with_options(
    recorder: Recorder, ufunc: np.ufunc, *values: Any, out: Any = None, dtype: Any = None
) -> Proxy:
    if dtype is not None:
        arrays = [x if is_number(x) else recorder.array(x) for x in values]
        if (
            np.dtype(dtype).kind != "f"
            or ufunc.resolve_dtypes((np.dtype(dtype),) * ufunc.nin + (None,))[-1] != dtype
        ):
            raise UnsupportedError
        values = tuple(
            x if is_number(x) else converted(recorder, x, np.dtype(dtype)) for x in arrays
        )
    result = elementwise(recorder, ufunc, *values)
    return result if out is None else assign_result(recorder, out, result)


def _in_place(ufunc: np.ufunc, recorder: Recorder, target: Proxy, other: Any) -> Proxy:
    result = elementwise(recorder, ufunc, target, other)
    if type(target) is Selected and type(result) is Selected and result.dtype == target.dtype:
        target.values = result.values
        return target
    assign_result(recorder, target, result)
    if type(target) is Lazy and target.taken_by is not None:
        target.taken_by = [target.taken_by[0]]  # Assigning it back by that key is ambiguous.
    return target


for _name, _ufunc in BINARY.items():
    if _name not in ("divmod", "matmul"):
        RULES[getattr(operator, f"__i{_name}__")] = partial(_in_place, _ufunc)


@rule(np.divmod)
def _divmod(recorder: Recorder, a: Any, b: Any) -> tuple[Any, Any]:
    return elementwise(recorder, np.floor_divide, a, b), elementwise(recorder, np.remainder, a, b)


def _as_float(recorder: Recorder, x: Any) -> Lazy:
    """In the type that NumPy's functions of floats take it in."""
    array = recorder.array(x)
    dtype = _loop(np.sqrt, [recorder.node(array)])[0]
    graph.number_of(dtype)
    return converted(recorder, array, dtype)


@rule(np.ldexp)
def _ldexp(recorder: Recorder, x: Any, exponent: Any) -> Lazy:
    if is_number(x) or (is_number(exponent) and abs(exponent) >= 2**31):
        raise UnsupportedError
    x, exponent = _as_float(recorder, x), recorder.array(exponent)
    if not np.can_cast(exponent.dtype, I64):
        raise UnsupportedError
    ends = (graph.constant(end, I64) for end in (-FURTHEST_EXPONENT, FURTHEST_EXPONENT))
    clipped = graph.call("clip", I64, graph.cast(recorder.node(exponent), I64), *ends)
    node = graph.call(
        "ldexp", x.dtype, recorder.node(x), graph.cast(clipped, graph.promoted(x.dtype, F32))
    )
    return recorder.new(node, not node.shape)


@rule(np.frexp)
def _frexp(recorder: Recorder, x: Any) -> tuple[Lazy, Lazy]:
    x = _as_float(recorder, x)
    exponent = recorder.new(graph.call("exponent", I32, recorder.node(x)), not x.extents)
    return _ldexp(recorder, x, np.negative(exponent)), exponent


@rule(np.modf)
def _modf(recorder: Recorder, x: Lazy) -> tuple[Any, Any]:
    x = _as_float(recorder, x)
    whole = np.trunc(x)
    return np.copysign(np.where(np.isinf(x), 0, x - whole), x), whole


@rule(np.where)
def _where(recorder: Recorder, condition: Any, *choices: Any) -> Any:
    if not choices:
        return np.nonzero(condition)
    mask, first, second = operands_of(recorder, (recorder.array(condition), *choices))
    key = (np.where, mask, first, second)
    if not (node := cached.get(key)):
        dtype = common_type([first, second])
        node = remember(
            key,
            graph.call(
                "where",
                dtype,
                graph.cast(mask, BOOL),
                graph.cast(first, dtype),
                graph.cast(second, dtype),
            ),
        )
    return recorder.like(node, (condition, *choices))


@rule(np.astype)
def astype(recorder: Recorder, x: Any, dtype: Any, *, copy: bool = True) -> Proxy:
    dtype = np.dtype(dtype)
    graph.number_of(dtype)
    if graph.is_bfloat(dtype) and recorder.home.name in ("numpy", "cupy"):
        raise UnsupportedError
    if type(x) is Selected and x.mask is not None:
        return Selected(x.mask, recorder.resolved(astype(recorder, x.values, dtype)))
    x = recorder.array(x)
    return (
        x
        if x.dtype == dtype and not copy
        else recorder.like(graph.cast(recorder.node(x), dtype), [x], x.is_scalar)
    )


@rule(np.clip)
def _clip(
    recorder: Recorder, x: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **bounds: Any
) -> Any:
    low, high = bounds.pop("min", a_min), bounds.pop("max", a_max)
    if bounds or (low is None and high is None):
        raise UnsupportedError
    operands = operands_of(
        recorder, tuple(v for v in (recorder.array(x), low, high) if v is not None)
    )
    dtype = common_type(operands)
    if dtype == BOOL:
        raise UnsupportedError
    name = "maximum" if high is None else "minimum" if low is None else "clip"
    node = graph.call(name, dtype, *(graph.cast(operand, dtype) for operand in operands))
    result = recorder.like(node, (x, low, high), not node.shape)
    return result if out is None else assign_result(recorder, out, result)


@rule(np.round, np.around)
def _round(recorder: Recorder, x: Lazy, decimals: int = 0) -> Any:
    if x.dtype.kind in "iu" and operator.index(decimals) >= 0:
        return np.positive(x)
    if (
        not graph.is_real(x.dtype)
        or abs(decimals := operator.index(decimals)) > 15
        or (decimals and x.itemsize < 4)
    ):
        raise UnsupportedError
    scale = 10.0 ** abs(decimals)
    return (
        np.rint(x)
        if decimals == 0
        else np.rint(x * scale) / scale
        if decimals > 0
        else np.rint(x / scale) * scale
    )


@rule(np.nan_to_num)
def _nan_to_num(
    recorder: Recorder, x: Any, *, nan: float = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    limits = np.finfo(x.dtype)
    high, low = (
        float(limit if given is None else given)
        for given, limit in ((posinf, limits.max), (neginf, limits.min))
    )
    result = np.where(
        np.isnan(x), float(nan), np.where(x == np.inf, high, np.where(x == -np.inf, low, x))
    )
    return result if result.ndim else result[()]


@rule(np.isclose)
def _isclose(recorder: Recorder, a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    b = b if is_number(b) else recorder.array(b) * 1.0
    return ((abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b)) | (a == b)


@rule(np.real)
def _real(recorder: Recorder, x: Lazy) -> Lazy:
    graph.number_of(x.dtype)
    return x
