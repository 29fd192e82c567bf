"""Typed constructors of trees. They hold the checks of types, for every front end."""

import math
from collections.abc import Sequence

from .dtypes import BOOL, F64, I64, DType, Number
from .operators import OPERATORS, UNLISTED, refusal
from .tree import Kind, Node


class TypingError(Exception):
    """An operation does not take these types. The front end adds where it stands."""


class MixedTypesError(TypingError):
    """Its text goes after that of the expression."""


def literal(value: Number, dtype: DType, text: str = "") -> Node:
    """`text` is how the user wrote it."""
    text = text or repr(value)
    if dtype.kind == "half":
        return cast(literal(value, F64, text), dtype)
    require_number(dtype, text, is_float=isinstance(value, float))
    fitted = dtype.fit(value)
    overflows = math.isinf(fitted) and "inf" not in text if dtype.is_float else fitted != value
    if overflows:
        raise TypingError(f"{text} does not fit {dtype.name}")
    return Node(Kind.LITERAL, dtype, value=fitted)


def require_number(dtype: DType, text: str, *, is_float: bool) -> None:
    """A number without a type of its own takes that of its neighbour, if it can."""
    if dtype is BOOL:
        raise TypingError(f"{text} stands beside a bool; convert that, as in T(a > b)")
    if dtype.is_integer and is_float:
        raise TypingError(f"{text} stands beside {dtype.name}; convert that, as in f64(a)")


def truth(value: bool) -> Node:
    return Node(Kind.LITERAL, BOOL, value=int(value))


def cast(value: Node, dtype: DType) -> Node:
    return value if value.dtype is dtype else Node(Kind.CAST, dtype, (value,))


def view(value: Node, dtype: DType) -> Node:
    if dtype.size != value.dtype.size or dtype is BOOL:
        raise TypingError(f"{value.dtype.name} cannot be viewed as {dtype.name}; convert it")
    return Node(Kind.VIEW, dtype, (value,))


def _common_type(operands: Sequence[Node]) -> DType:
    types = [*dict.fromkeys(operand.dtype for operand in operands)][:2]
    if len(types) > 1:
        wider = max(types, key=lambda one: (one.is_float, one.size, one.is_integer))
        mixed = " and ".join(one.name for one in types)
        raise MixedTypesError(f"mixes {mixed}; convert one, as in {wider.name}(x)")
    return types[0]


def call(name: str, *operands: Node) -> Node:
    operator, dtype = UNLISTED.get(name) or OPERATORS[name], _common_type(operands)
    if name == "divide" and dtype.is_integer:
        raise TypingError(f"'/' does not take {dtype.name}; write // or convert to a float")
    if message := refusal(name, operator.domain, dtype):
        raise TypingError(message)
    return Node(Kind.CALL, BOOL if operator.predicate else dtype, operands, operator=operator)


def where(condition: Node, chosen: Node, other: Node) -> Node:
    if condition.dtype is not BOOL:
        raise TypingError(f"the condition of where is {condition.dtype.name}, not bool")
    return Node(Kind.WHERE, _common_type([chosen, other]), (condition, chosen, other))


def named(name: str, value: Node) -> Node:
    """It is computed once, whether or not it is needed."""
    return Node(Kind.LOCAL, value.dtype, (value,), name)


def integer(value: Node, what: str) -> Node:
    if not value.dtype.is_integer:
        raise TypingError(f"{what} is {value.dtype.name}, not an integer")
    return value


def gather(vector: str, dtype: DType, index: Node) -> Node:
    return Node(Kind.GATHER, dtype, (integer(index, f"the index of {vector}"),), vector)


def search(vector: str, dtype: DType, wanted: Node, *, after_equals: bool) -> Node:
    if not (dtype.is_float or dtype.is_integer):
        raise TypingError(f"searchsorted takes numbers, not {dtype.name}")
    if wanted.dtype is not dtype:
        raise TypingError(f"searchsorted takes {dtype.name} here, not {wanted.dtype.name}")
    return Node(Kind.SEARCH, I64, (wanted,), vector, after_equals)
