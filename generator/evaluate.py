"""Computes trees in Python, so that a generated test shares no code with its kernel."""

import math
import random
from dataclasses import dataclass, field

from .dtypes import BOOL, F32, DType, Number
from .operators import Operator
from .tree import Kind, Node


@dataclass
class Inputs:
    vectors: dict[str, list[Number]] = field(default_factory=dict)
    scalars: dict[str, Number] = field(default_factory=dict)
    matrix: list[list[tuple[int, Number]]] = field(default_factory=list)
    table: dict[Number, Number] = field(default_factory=dict)


def epsilon(dtype: DType) -> float:
    return 2.0**-23 if dtype is F32 else 2.0**-52


def convert(value: Number, source: DType, target: DType) -> Number:
    if source.is_float and target.is_integer:
        return 0 if math.isnan(value) else int(max(target.lowest, min(target.highest, value)))
    return target.fit(value)


def compute(operator: Operator, dtype: DType, args: list[Number]) -> Number:
    """The result before it is rounded or wrapped to `dtype`."""
    if operator.name.endswith("_shift"):
        args = [args[0], int(args[1]) % (8 * dtype.size)]
    if operator.name == "invert" and dtype is BOOL:
        return not args[0]
    try:
        result: Number = operator.compute(*args)
    except OverflowError:
        return math.inf
    except ValueError:
        return math.nan
    return result


@dataclass
class Evaluation:
    """The trees of one element. With `noise`, each inexact step errs as far as a back end may."""

    inputs: Inputs
    index: int
    noise: random.Random | None = None
    known: dict[Node, Number] = field(default_factory=dict)
    out_of_range: bool = False

    def __call__(self, node: Node) -> Number:
        if node not in self.known:
            self.known[node] = self._value(node)
        return self.known[node]

    def _value(self, node: Node) -> Number:
        if node.operator:
            return self._call(node, node.operator)
        if node.kind is Kind.WHERE:
            return self(node.args[1] if self(node.args[0]) else node.args[2])
        args = [self(argument) for argument in node.args]
        vector = self.inputs.vectors.get(node.name, [])
        match node.kind:
            case Kind.INDEX:
                return self.index
            case Kind.ELEMENT:
                return vector[self.index]
            case Kind.SCALAR:
                return self.inputs.scalars[node.name]
            case Kind.GATHER:
                inside = 0 <= args[0] < len(vector)
                self.out_of_range |= not inside
                return vector[int(args[0])] if inside else node.dtype.fit(0)
            case Kind.PRODUCT:
                return math.fsum(v * vector[c] for c, v in self.inputs.matrix[self.index])
            case Kind.GET:
                return self.inputs.table.get(args[0], args[1])
            case Kind.CONTAINS:
                return int(args[0] in self.inputs.table)
            case Kind.CAST:
                return convert(args[0], node.args[0].dtype, node.dtype)
            case Kind.LOCAL:
                return args[0]
        return node.value

    def _call(self, node: Node, operator: Operator) -> Number:
        args = [self(argument) for argument in node.args]
        exact = compute(operator, node.args[0].dtype, args)
        value = node.dtype.fit(exact)
        if self.noise and node.dtype.is_float and operator.ulps:
            short = value == exact and float(value * 2**16).is_integer()
            if operator.ulps > 1 or not short:
                error = self.noise.choice((-1, 1)) * operator.ulps * epsilon(node.dtype)
                return node.dtype.fit(value * (1 + error))
        return value
