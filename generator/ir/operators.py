"""The one list of operators and functions. Tables, chains and the references all expand it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from .dtypes import BOOL, U64, DType

Domain = Literal["Numeric", "Floating", "Integer", "Bitwise", "Truth", "Element", "Word"]

DOMAINS: dict[Domain, tuple[str, Callable[[DType], bool]]] = {
    "Numeric": ("numbers", lambda t: t.is_float or t.is_integer),
    "Floating": ("f32 or f64", lambda t: t.is_float),
    "Integer": ("integers", lambda t: t.is_integer),
    "Bitwise": ("integers or bool", lambda t: t.is_integer or t is BOOL),
    "Truth": ("bool", lambda t: t is BOOL),
    "Element": ("numbers or bool", lambda t: t.kind != "half"),
    "Word": ("u64", lambda t: t is U64),
}


def refusal(name: str, domain: Domain, dtype: DType) -> str | None:
    """Why `name` does not take this type, and what to do about it."""
    what, holds = DOMAINS[domain]
    if holds(dtype):
        return None
    usual = "f32" if dtype.kind == "half" else "i64"
    wanted = {"Floating": "f64", "Word": "u64"}.get(domain, usual)
    conversion = f"convert it, as in {wanted}(x)"
    remedy = "write a comparison" if domain == "Truth" else conversion
    return f"{name} takes {what}, not {dtype.name}; {remedy}"


@dataclass(frozen=True)
class Operator:
    name: str
    arity: int
    domain: Domain
    symbol: str = ""
    """Its spelling in C++, if it has one."""
    commutative: bool = False
    predicate: bool = False
    wrapping: tuple[int, ...] = ()
    """The operands of which, as integers, only the low bits matter."""

    @property
    def wrapping_mask(self) -> int:
        return sum(1 << k for k in self.wrapping)


def _floating(arity: int, names: str, *, predicate: bool = False) -> list[Operator]:
    return [Operator(name, arity, "Floating", predicate=predicate) for name in names.split()]


OPERATORS = {
    op.name: op
    for op in (
        Operator("add", 2, "Numeric", "+", commutative=True, wrapping=(0, 1)),
        Operator("subtract", 2, "Numeric", "-", wrapping=(0, 1)),
        Operator("multiply", 2, "Numeric", "*", commutative=True, wrapping=(0, 1)),
        Operator("divide", 2, "Floating", "/"),
        Operator("floor_divide", 2, "Numeric"),
        Operator("remainder", 2, "Numeric", "%"),
        Operator("negative", 1, "Numeric", "-", wrapping=(0,)),
        Operator("square", 1, "Numeric", wrapping=(0,)),
        Operator("abs", 1, "Numeric"),
        Operator("minimum", 2, "Numeric", commutative=True),
        Operator("maximum", 2, "Numeric", commutative=True),
        Operator("bitwise_and", 2, "Bitwise", "&", commutative=True, wrapping=(0, 1)),
        Operator("bitwise_or", 2, "Bitwise", "|", commutative=True, wrapping=(0, 1)),
        Operator("bitwise_xor", 2, "Bitwise", "^", commutative=True, wrapping=(0, 1)),
        Operator("invert", 1, "Bitwise", "~", wrapping=(0,)),
        Operator("left_shift", 2, "Integer", "<<", wrapping=(0,)),
        Operator("right_shift", 2, "Integer", ">>"),
        Operator("equal", 2, "Element", "==", commutative=True, predicate=True),
        Operator("not_equal", 2, "Element", "!=", commutative=True, predicate=True),
        Operator("less", 2, "Numeric", "<", predicate=True),
        Operator("less_equal", 2, "Numeric", "<=", predicate=True),
        Operator("greater", 2, "Numeric", ">", predicate=True),
        Operator("greater_equal", 2, "Numeric", ">=", predicate=True),
        *_floating(1, "isnan isinf isfinite", predicate=True),
        *_floating(1, "floor ceil trunc rint sqrt exp exp2 expm1 log log2 log10 log1p"),
        *_floating(1, "sin cos tan arcsin arccos arctan sinh cosh tanh"),
        *_floating(2, "copysign arctan2 hypot power"),
        *_floating(3, "fma"),
        *_floating(1, "rsqrt erf erfc"),
        Operator("sign", 1, "Numeric"),
        Operator("clip", 3, "Numeric"),
        Operator("bitwise_count", 1, "Integer"),
        Operator("leading_zeros", 1, "Integer"),
        Operator("trailing_zeros", 1, "Integer"),
        Operator("philox_low", 2, "Word"),
        Operator("philox_high", 2, "Word"),
    )
}

UNLISTED = {
    op.name: op
    for op in (
        Operator("gcd", 2, "Integer"),
        Operator("whole_power", 2, "Integer"),
        *_floating(2, "ldexp divide_without_branch"),
        *_floating(1, "logb"),
    )
}
"""Those that only Python's array compiler uses."""
