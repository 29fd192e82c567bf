"""What to say to someone who calls a function that the language lacks."""

from collections.abc import Iterable

from ..errors import unknown

REMEDIES = {
    "round": "rint(x), which rounds halves to even",
    "around": "rint(x), which rounds halves to even",
    "dot": "sum(a * b)",
    "inner": "sum(a * b)",
    "vdot": "sum(a * b)",
    "matmul": "A @ x",
    "norm": "sqrt(sum(x * x))",
    "std": "sqrt(var(x))",
    "average": "mean(x)",
    "count_nonzero": "sum(i64(x != 0))",
    "clamp": "clip(x, low, high)",
    "popcount": "bitwise_count(x)",
    "bit_cast": "x.view(u32)",
    "random": "uniform(seed, i)",
    "rand": "uniform(seed, i)",
    "randn": "normal(seed, i)",
    "cumsum": "a row of the scan family, or a fused row with 'segments'",
    "cumprod": 'a row of the scan family, with op = "prod"',
    "take": "x[k]",
    "pow": "a ** b",
    "mod": "a % b",
    "fabs": "abs(x)",
    "absolute": "abs(x)",
    "ln": "log(x)",
    "asin": "arcsin(x)",
    "acos": "arccos(x)",
    "atan": "arctan(x)",
    "atan2": "arctan2(y, x)",
    "float": "f64(x) or f32(x)",
    "int": "i64(x) or i32(x)",
    "logical_and": "a & b",
    "logical_or": "a | b",
    "logical_not": "~a",
}

# Functions of NumPy and C whose names are near one of the language's, but whose meaning is not.
_ABSENT = """
    arcsinh arccosh arctanh asinh acosh atanh sinc cbrt erfinv exp10 fmax fmin fmod median nanmax
    nanmin nansum nanmean nanvar nanargmax nanargmin argsort sort isclose isin isneginf isposinf
    logaddexp ldexp divmod signbit
"""


def unknown_function(name: str, valid: Iterable[str]) -> str:
    if name in REMEDIES:
        return f"unknown function {name!r}; write {REMEDIES[name]}"
    return unknown("function", name, () if name in _ABSENT.split() else valid)
