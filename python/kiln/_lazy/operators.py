"""Each ufunc in terms of the kernels' operators."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from .ir import ir


@dataclass(frozen=True)
class Value:
    """A tree of the generator, with Python's operators. A number beside it takes its type."""

    node: ir.Node
    builder: ir.BodyBuilder

    def like(self, other: "Value | float") -> "Value":
        return (
            other
            if isinstance(other, Value)
            else Value(ir.typed.literal(other, self.node.dtype), self.builder)
        )

    def _named(self, node: ir.Node) -> "Value":
        return Value(self.builder.named(node), self.builder)

    def apply(self, name: str, *others: "Value | float") -> "Value":
        return self._named(ir.typed.call(name, self.node, *(self.like(one).node for one in others)))

    def __getattr__(self, name: str) -> Callable[..., "Value"]:
        return partial(self.apply, name)

    def to(self, dtype: ir.DType) -> "Value":
        return self if self.node.dtype is dtype else self._named(ir.typed.cast(self.node, dtype))

    def viewed(self, dtype: ir.DType) -> "Value":
        return self._named(ir.typed.view(self.node, dtype))

    def where(self, condition: "Value", other: "Value | float") -> "Value":
        """This where the condition holds."""
        return self._named(ir.typed.where(condition.node, self.node, self.like(other).node))

    def __add__(self, other: "Value | float") -> "Value":
        return self.apply("add", other)

    def __sub__(self, other: "Value | float") -> "Value":
        return self.apply("subtract", other)

    def __mul__(self, other: "Value | float") -> "Value":
        return self.apply("multiply", other)

    def __truediv__(self, other: "Value | float") -> "Value":
        return self.apply("divide", other)

    def __and__(self, other: "Value") -> "Value":
        return self.apply("bitwise_and", other)

    def __or__(self, other: "Value") -> "Value":
        return self.apply("bitwise_or", other)


def converted(x: Value, dtype: ir.DType) -> Value:
    """A float goes to a narrow or unsigned integer by way of a wider one, as on NumPy's x86."""
    if x.node.dtype is ir.BOOL and dtype is not ir.BOOL:  # g++ vectorises this, and not the cast.
        one = Value(ir.typed.literal(1, dtype), x.builder)
        return one.where(x, 0)
    is_real = x.node.dtype.kind in ("float", "half")
    if is_real and dtype.is_integer and (dtype.size < 4 or dtype.name == "u32"):
        x = x.to(ir.I32 if dtype.size < 4 else ir.I64)
    return x.to(dtype)


def _constant_power(x: Value, exponent: float) -> Value:
    if exponent < 0:
        return x.like(1) / _constant_power(x, -exponent)
    if exponent == 0:
        return (x.like(1)).where(x.equal(x), 1)
    if exponent == 0.5:
        return x.sqrt()
    if exponent == 1.5:
        return (x * x.sqrt()).where(x.not_equal(-math.inf), math.inf)
    return reduce(lambda y, bit: y * y * x if bit == "1" else y * y, f"{int(exponent):b}"[1:], x)


def _log_of_sum(a: Value, b: Value, scale: float) -> Value:
    """To the base whose natural logarithm is `scale`."""
    gap = (a - b).abs().negative().where(a.not_equal(b), 0)
    return a.maximum(b) + (gap * scale).exp().log1p() / scale


def _arcsinh(x: Value) -> Value:
    a = x.abs()
    near = (a + a * (a / (a.hypot(1) + 1))).log1p()
    return near.where(a.less(1e9), a.log() + math.log(2)).copysign(x)


def _arccosh(x: Value) -> Value:
    t = x - 1
    return (t + t.sqrt() * (t + 2).sqrt()).log1p().where(x.less(1e9), x.log() + math.log(2))


def _cbrt(x: Value) -> Value:
    """One step of Newton's method makes up for the rounding of a third."""
    a = x.abs()
    root = a.power(1 / 3)
    better = root - (root - a / (root * root)) / 3
    return better.where(root.isfinite() & root.greater(0), root).copysign(x)


def _integer_fmod(a: Value, b: Value) -> Value:
    rest = a.remainder(b)
    return (rest - b).where(rest.not_equal(0) & a.less(0).not_equal(b.less(0)), rest)


def _heaviside(x: Value, at_zero: Value) -> Value:
    return at_zero.where(x.equal(0), x.sign().maximum(0))


def _exponent(x: Value) -> Value:
    """As `frexp` gives it."""
    return (x.logb() + 1).where(x.isfinite() & x.not_equal(0), 0)


def _lcm(a: Value, b: Value) -> Value:
    unsigned = ir.ALL_TYPES[f"u{8 * a.node.dtype.size}"]
    x, y = a.abs().to(unsigned), b.abs().to(unsigned)
    return x.floor_divide(x.gcd(y)) * y


def _next_after(dtype: ir.DType, a: Value, b: Value) -> Value:
    """Among floats of that type, whose bits count up with their magnitude."""
    bits = a.to(dtype).viewed(ir.ALL_TYPES[f"i{8 * dtype.size}"])
    is_zero, grows = a.equal(0), a.less(b).equal(a.greater(0))
    moved = bits.like(1).where(is_zero, (bits + 1).where(grows, bits - 1))
    found = moved.viewed(dtype).to(a.node.dtype).copysign(b.where(is_zero, a))
    return found.where(a.less(b) | a.greater(b), b.where(a.equal(b), a + b))


def _spacing(dtype: ir.DType, x: Value) -> Value:
    """NumPy steps away from zero, but for a float16, where it steps up."""
    is_down = x.less(0) if dtype.size > 2 else _never(x)
    gap = _next_after(dtype, x, x.like(-math.inf).where(is_down, math.inf)) - x
    return gap.where(x.isfinite(), math.nan)


def _direct(names: str) -> dict[str, Callable[..., Value]]:
    return {
        name: partial(lambda name, x, *rest: x.apply(name, *rest), name) for name in names.split()
    }


def _same(x: Value) -> Value:
    return x


def _truth(x: Value) -> Value:
    return x.to(ir.BOOL)


def _never(x: Value) -> Value:
    return Value(ir.typed.truth(False), x.builder) & _truth(x)


_ORDER = "less less_equal greater greater_equal"
_ALL: dict[str, Callable[..., Value]] = _direct("equal not_equal") | {
    "logical_and": lambda a, b: _truth(a) & _truth(b),
    "logical_or": lambda a, b: _truth(a) | _truth(b),
    "logical_xor": lambda a, b: _truth(a).not_equal(_truth(b)),
    "logical_not": lambda x: _truth(x).invert(),
    "positive": _same,
    "conjugate": _same,
}
_WHOLE: dict[str, Callable[..., Value]] = _direct("bitwise_and bitwise_or bitwise_xor invert") | {
    **dict.fromkeys(["floor", "ceil", "trunc"], _same),
    **dict.fromkeys(["isnan", "isinf"], _never),
    "isfinite": lambda x: _never(x).invert(),
}
_NUMBERS = _direct(
    "add subtract multiply floor_divide remainder negative square minimum maximum sign clip"
) | _direct(_ORDER)
_NUMBERS["absolute"] = lambda x: x.abs()

BOOLS: dict[str, Callable[..., Value]] = {
    **_ALL,
    **_WHOLE,
    **dict.fromkeys(["add", "maximum", "fmax"], Value.__or__),
    **dict.fromkeys(["multiply", "minimum", "fmin"], Value.__and__),
    **{
        name: partial(lambda name, a, b: a.to(ir.U8).apply(name, b.to(ir.U8)), name)
        for name in _ORDER.split()
    },
    "absolute": _same,
}
INTEGERS: dict[str, Callable[..., Value]] = {
    **_ALL,
    **_WHOLE,
    **_NUMBERS,
    **_direct("left_shift right_shift gcd"),
    "lcm": _lcm,
    "power": lambda a, b: a.whole_power(b),
    "bitwise_count": lambda x: x.abs().bitwise_count(),
    "fmax": lambda a, b: a.maximum(b),
    "fmin": lambda a, b: a.minimum(b),
    "fmod": _integer_fmod,
}
FLOATS: dict[str, Callable[..., Value]] = {
    **_ALL,
    **_NUMBERS,
    **_direct("divide power isnan isinf isfinite floor ceil trunc rint sqrt exp exp2 expm1"),
    **_direct("log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh tanh"),
    **_direct("copysign arctan2 hypot erf erfc ldexp divide_without_branch"),
    "exponent": _exponent,
    **dict.fromkeys(["radians", "deg2rad"], lambda x: x * (math.pi / 180)),
    **dict.fromkeys(["degrees", "rad2deg"], lambda x: x * (180 / math.pi)),
    "arccosh": _arccosh,
    "arcsinh": _arcsinh,
    "arctanh": lambda x: ((x.abs() * 2 / (x.like(1) - x.abs())).log1p() * 0.5).copysign(x),
    "cbrt": _cbrt,
    "expit": lambda x: x.like(1) / (x.negative().exp() + 1),
    "fabs": lambda x: x.abs(),
    "float_power": lambda a, b: a.power(b),
    "fmax": lambda a, b: a.where(a.greater_equal(b) | b.isnan(), b),
    "fmin": lambda a, b: a.where(a.less_equal(b) | b.isnan(), b),
    "fmod": lambda a, b: a.abs().remainder(b.abs()).copysign(a),
    "heaviside": _heaviside,
    "logaddexp": partial(_log_of_sum, scale=1),
    "logaddexp2": partial(_log_of_sum, scale=math.log(2)),
    "reciprocal": lambda x: x.like(1) / x,
    "signbit": lambda x: x.like(1).copysign(x).less(0),
}
BY_FORMAT: dict[str, Callable[..., Value]] = {"nextafter": _next_after, "spacing": _spacing}
"""These take the type of their result first, since a half is not just a rounded f32 to them."""
_REALS = {*FLOATS, *BY_FORMAT}
BY_KIND = {"b": {*BOOLS}, "i": {*INTEGERS}, "u": {*INTEGERS}, "f": _REALS, "V": _REALS}
"""The names of the ufuncs, by NumPy's kind of the type that a ufunc computes in."""

_CHEAP = """cast where add subtract multiply negative positive absolute fabs square minimum maximum
    equal not_equal less less_equal greater greater_equal bitwise_and bitwise_or bitwise_xor invert
    logical_and logical_or logical_not left_shift right_shift isnan floor ceil trunc rint clip"""
COSTS = dict.fromkeys(_CHEAP.split(), 1) | dict.fromkeys(["divide", "sqrt", "reciprocal"], 4)
"""In additions. Any other costs as much as a transcendental function."""
TRANSCENDENTAL_COST = 12


def _log10_by_log(x: Value) -> Value:
    """libmvec's own misses some powers of ten, and so would this without the rounding."""
    near = x.log() * (1 / math.log(10))
    whole, slack = near.rint(), 2.0 ** (-22 if x.node.dtype is ir.F32 else -51)
    return whole.where((near - whole).abs().less_equal(whole.abs() * slack), near)


def _scaled_hypot(a: Value, b: Value) -> Value:
    larger = a.abs().maximum(b.abs())
    ratio = (a.abs().minimum(b.abs()) / larger).where(larger.not_equal(0), 0)
    return a.like(math.inf).where(a.isinf() | b.isinf(), larger * (ratio * ratio + 1).sqrt())


ON_CPU: dict[str, Callable[..., Value]] = {"hypot": _scaled_hypot, "log10": _log10_by_log}
"""Forms that vectorise where the plain ones do not."""


def cost_of(name: Any) -> int:
    return 3 if isinstance(name, tuple) else COSTS.get(name, TRANSCENDENTAL_COST)


def computed(
    name: str | tuple[str, float], args: list[Value], dtype: ir.DType, *, on_gpu: bool
) -> Value:
    """A name with a number is a power. Halves are computed in f32, and rounded after each step."""
    if name == "cast":
        return converted(args[0], dtype)
    if name == "where":
        return args[1].where(args[0], args[2])
    args = [arg.to(ir.F32) if arg.node.dtype.kind == "half" else arg for arg in args]
    if isinstance(name, tuple):
        return _constant_power(args[0], name[1]).to(dtype)
    if name in BY_FORMAT:
        return BY_FORMAT[name](dtype, *args).to(dtype)
    if name in ON_CPU and not on_gpu:
        return ON_CPU[name](*args).to(dtype)
    kind = args[0].node.dtype.kind
    rules = FLOATS if kind == "float" else BOOLS if kind == "bool" else INTEGERS
    return rules[name](*args).to(dtype)
