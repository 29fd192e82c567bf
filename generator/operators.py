"""The one list of operators and functions. The table, the chains and the CPU interpreter use it."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from .dtypes import DType, Number

Domain = Literal["Numeric", "Floating", "Integer", "Bitwise", "Element"]

DOMAINS: dict[Domain, tuple[str, Callable[[DType], bool]]] = {
    "Numeric": ("numbers", lambda t: t.kind != "bool"),
    "Floating": ("f32 or f64", lambda t: t.is_float),
    "Integer": ("integers", lambda t: t.is_integer),
    "Bitwise": ("integers or bool", lambda t: not t.is_float),
    "Element": ("any type", lambda _: True),
}


@dataclass(frozen=True)
class Operator:
    name: str
    arity: int
    domain: Domain
    compute: Callable[..., Any]
    symbol: str | None = None
    """Its spelling in C++, if it has one."""
    commutative: bool = False
    predicate: bool = False
    ulps: int = 0
    """How far a back end may be from the rounded float result, through FMA or its maths library."""
    wrapping: tuple[int, ...] = ()
    """The operands of which, as integers, only the low bits matter."""

    @property
    def wrapping_mask(self) -> int:
        return sum(1 << k for k in self.wrapping)

    def accepts(self, dtype: DType) -> bool:
        return DOMAINS[self.domain][1](dtype)


def _divide(a: float, b: float) -> float:
    if b != 0:
        return a / b
    return math.nan if a == 0 or math.isnan(a) else math.copysign(math.inf, a) * math.copysign(1, b)


def _floor_divide(a: Number, b: Number) -> Number:
    return a // b if b != 0 else _divide(a, b) if isinstance(a, float) else 0


def _remainder(a: Number, b: Number) -> Number:
    return a % b if b != 0 else math.nan if isinstance(a, float) else 0


def _extreme(pick: Callable[[Number, Number], Number]) -> Callable[[Number, Number], Number]:
    return lambda a, b: math.nan if math.isnan(a) or math.isnan(b) else pick(a, b)


def _rounding(to_integer: Callable[[float], int]) -> Callable[[float], float]:
    return lambda a: math.copysign(to_integer(a), a) if math.isfinite(a) else a


def _logarithm(log: Callable[[float], float], pole: float) -> Callable[[float], float]:
    return lambda a: -math.inf if a == pole else log(a)


def _libm(name: str, compute: Callable[..., float], arity: int = 1) -> Operator:
    return Operator(name, arity, "Floating", compute, ulps=4)


def _comparison(name: str, symbol: str, compute: Callable[[Any, Any], bool]) -> Operator:
    equality = symbol in ("==", "!=")
    domain: Domain = "Element" if equality else "Numeric"
    return Operator(name, 2, domain, compute, symbol, commutative=equality, predicate=True)


OPERATORS = {
    op.name: op
    for op in (
        Operator("add", 2, "Numeric", operator.add, "+", commutative=True, ulps=1, wrapping=(0, 1)),
        Operator("subtract", 2, "Numeric", operator.sub, "-", ulps=1, wrapping=(0, 1)),
        Operator(
            "multiply", 2, "Numeric", operator.mul, "*", commutative=True, ulps=1, wrapping=(0, 1)
        ),
        Operator("divide", 2, "Floating", _divide, "/", ulps=1),
        Operator("floor_divide", 2, "Numeric", _floor_divide),
        Operator("remainder", 2, "Numeric", _remainder, "%", ulps=1),
        Operator("negative", 1, "Numeric", operator.neg, "-", wrapping=(0,)),
        Operator("square", 1, "Numeric", lambda a: a * a, ulps=1, wrapping=(0,)),
        Operator("abs", 1, "Numeric", abs),
        Operator("minimum", 2, "Numeric", _extreme(min), commutative=True),
        Operator("maximum", 2, "Numeric", _extreme(max), commutative=True),
        Operator(
            "bitwise_and", 2, "Bitwise", operator.and_, "&", commutative=True, wrapping=(0, 1)
        ),
        Operator("bitwise_or", 2, "Bitwise", operator.or_, "|", commutative=True, wrapping=(0, 1)),
        Operator("bitwise_xor", 2, "Bitwise", operator.xor, "^", commutative=True, wrapping=(0, 1)),
        Operator("invert", 1, "Bitwise", operator.invert, "~", wrapping=(0,)),
        Operator("left_shift", 2, "Integer", operator.lshift, "<<", wrapping=(0, 1)),
        Operator("right_shift", 2, "Integer", operator.rshift, ">>", wrapping=(1,)),
        _comparison("equal", "==", operator.eq),
        _comparison("not_equal", "!=", operator.ne),
        _comparison("less", "<", operator.lt),
        _comparison("less_equal", "<=", operator.le),
        _comparison("greater", ">", operator.gt),
        _comparison("greater_equal", ">=", operator.ge),
        Operator("isnan", 1, "Floating", math.isnan, predicate=True),
        Operator("isinf", 1, "Floating", math.isinf, predicate=True),
        Operator("isfinite", 1, "Floating", math.isfinite, predicate=True),
        Operator("floor", 1, "Floating", _rounding(math.floor)),
        Operator("ceil", 1, "Floating", _rounding(math.ceil)),
        Operator("trunc", 1, "Floating", _rounding(math.trunc)),
        Operator("rint", 1, "Floating", _rounding(round)),
        Operator("copysign", 2, "Floating", math.copysign),
        _libm("sqrt", math.sqrt),
        _libm("exp", math.exp),
        _libm("exp2", math.exp2),
        _libm("expm1", math.expm1),
        _libm("log", _logarithm(math.log, 0)),
        _libm("log2", _logarithm(math.log2, 0)),
        _libm("log10", _logarithm(math.log10, 0)),
        _libm("log1p", _logarithm(math.log1p, -1)),
        _libm("sin", math.sin),
        _libm("cos", math.cos),
        _libm("tan", math.tan),
        _libm("arcsin", math.asin),
        _libm("arccos", math.acos),
        _libm("arctan", math.atan),
        _libm("sinh", math.sinh),
        _libm("cosh", math.cosh),
        _libm("tanh", math.tanh),
        _libm("arctan2", math.atan2, 2),
        _libm("hypot", math.hypot, 2),
        _libm("power", math.pow, 2),
    )
}


@dataclass(frozen=True)
class Fold:
    """The operation of a reduction or a scan."""

    name: str
    operator: Operator
    identity: Callable[[DType], Number]

    @property
    def struct(self) -> str:
        return self.name.capitalize()


FOLDS = {
    fold.name: fold
    for fold in (
        Fold("sum", OPERATORS["add"], lambda t: t.fit(0)),
        Fold("prod", OPERATORS["multiply"], lambda t: t.fit(1)),
        Fold("min", OPERATORS["minimum"], lambda t: t.highest),
        Fold("max", OPERATORS["maximum"], lambda t: t.lowest),
    )
}
