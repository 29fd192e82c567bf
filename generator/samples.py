"""Seeded inputs for a row, with the results that Python computes for them.

The harness repeats these elements in a scattered order to reach any length. Values are small
multiples of 1/8, so that most sums and products are exact and an error cannot hide in rounding.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass

from .dtypes import BOOL, F64, DType, Number
from .evaluate import Evaluation, Inputs, compute, epsilon
from .model import Body, Operand, Role
from .tree import Kind, Node, walk

COUNT = 64
NOISY_RUNS = 6
REDRAWS = 60
ATTEMPTS = 6
ROW_LENGTHS = (0, 1, 2, 3, 3, 5, 6, 9, 12, 17, 33, 60)


@dataclass(frozen=True)
class Column:
    """The data of one operand, as harness/case.hpp describes it."""

    given: list[int]
    expected: list[int]
    slack: list[float]
    rule: str


@dataclass(frozen=True)
class Sample:
    columns: list[Column]
    keep: list[int]
    lengths: str
    faults: bool


@dataclass(frozen=True)
class Outcome:
    values: list[Number]
    slack: list[float]
    """Infinite where the result depends on rounding in a way that no tolerance covers."""
    out_of_range: bool

    @property
    def is_telling(self) -> bool:
        return not self.out_of_range and all(map(math.isfinite, [*self.values, *self.slack]))


def _draw(rng: random.Random, dtype: DType, attempt: int) -> Number:
    """Later attempts narrow to values that any function or index accepts."""
    if dtype is BOOL:
        return rng.randrange(2)
    if dtype.is_float:
        low, high = ((-32, 32), (1, 32), (1, 7))[attempt % 3]
        return (rng.randint(low, high) or 1) / 8
    if attempt == 0 and rng.random() < 0.15:
        return dtype.fit(rng.choice((dtype.lowest, dtype.highest, -1, 0, rng.getrandbits(64))))
    return rng.randint(max(int(dtype.lowest), -COUNT if attempt % 3 == 0 else 0), COUNT - 1)


def _distance(dtype: DType, a: Number, b: Number) -> float:
    if a == b or (math.isnan(a) and math.isnan(b)):
        return 0.0
    return abs(a - b) if dtype.is_float and math.isfinite(a - b) else math.inf


def _outcome(roots: list[Node], start: Callable[[random.Random | None], Evaluation]) -> Outcome:
    plain = start(None)
    values = [plain(root) for root in roots]
    slack = [0.0] * len(roots)
    for seed in range(NOISY_RUNS):
        noisy = start(random.Random(seed))
        for k, root in enumerate(roots):
            slack[k] = max(slack[k], 4 * _distance(root.dtype, values[k], noisy(root)))
    return Outcome(values, slack, plain.out_of_range)


class _Sampler:
    def __init__(self, body: Body, seed: str, attempt: int) -> None:
        self.body, self.rng, self.attempt = body, random.Random(f"{seed} {attempt}"), attempt
        self.terms = [o.value for o in body.stores if o.value] + [t.args[0] for t in body.totals]
        self.inputs = Inputs()
        for operand in body.operands:
            self._draw_operand(operand)
        self.elements = [self._settle(index) for index in range(COUNT)]

    def _draw_operand(self, operand: Operand) -> None:
        def draw(dtype: DType = operand.dtype) -> Number:
            return _draw(self.rng, dtype, self.attempt)

        if operand.role is Role.SCALAR:
            self.inputs.scalars[operand.name] = draw() or 1
        elif operand.role in (Role.INPUT, Role.INOUT):
            self.inputs.vectors[operand.name] = [draw() for _ in range(COUNT)]
        elif operand.key_type:
            self.inputs.table = {draw(operand.key_type): draw() for _ in range(COUNT)}
        elif operand.role is Role.MATRIX:
            rows = (self.rng.choice(ROW_LENGTHS) for _ in range(COUNT))
            self.inputs.matrix = [
                [(self.rng.randrange(COUNT), draw()) for _ in range(n)] for n in rows
            ]

    def _element(self, index: int) -> Outcome:
        """The terms, then whether a select keeps the element."""

        def start(noise: random.Random | None) -> Evaluation:
            return Evaluation(self.inputs, index, noise)

        if not self.body.keep:
            return _outcome(self.terms, start)
        if start(None)(self.body.keep):
            return _outcome([*self.terms, self.body.keep], start)
        dropped = _outcome([self.body.keep], start)
        padding = [0] * len(self.terms)
        return Outcome([*padding, 0], [*padding, *dropped.slack], dropped.out_of_range)

    def _settle(self, index: int) -> Outcome:
        """Redraw an element until its results tell something; a select should keep every other."""
        free = [o for o in self.body.operands if o.is_read and not (o.gathered or o.multiplied)]
        outcome = self._element(index)
        for redraw in range(REDRAWS if free else 0):
            balanced = not self.body.keep or outcome.values[-1] == index % 2
            if outcome.is_telling and (balanced or redraw > REDRAWS // 2):
                break
            for operand in free:
                self.inputs.vectors[operand.name][index] = _draw(
                    self.rng, operand.dtype, redraw // 8
                )
            outcome = self._element(index)
        return outcome

    def _term_column(self, k: int) -> tuple[list[Number], list[float]]:
        return [e.values[k] for e in self.elements], [e.slack[k] for e in self.elements]

    def _total(self, total: Node, noise: random.Random | None) -> Number:
        assert total.fold
        terms, slack = self._term_column(self.terms.index(total.args[0]))
        wide = F64 if total.dtype.is_float else total.dtype
        result = total.fold.identity(wide)
        for term in terms:
            result = wide.fit(compute(total.fold.operator, wide, [result, term]))
        if noise and total.dtype.is_float:
            scale = abs(result) if total.fold.name == "prod" else sum(map(abs, terms))
            result += noise.choice((-1, 1)) * (sum(slack) + 16 * epsilon(total.dtype) * scale)
        return total.dtype.fit(result)

    def _expected(self, operand: Operand) -> tuple[list[Number], list[float], str]:
        assert operand.value
        value = operand.value.unnamed()
        if operand.is_stored:
            values, slack = self._term_column(self.terms.index(operand.value))
            if scan := self.body.scan:
                return (
                    values,
                    slack,
                    f"{'inclusive' if scan.inclusive else 'exclusive'}, Fold::{scan.fold.name}",
                )
            return values, slack, "index" if value.kind is Kind.INDEX else "element"
        if value.fold:
            terms, slack = self._term_column(self.terms.index(value.args[0]))
            return terms, slack, f"total, Fold::{value.fold.name}"

        def start(noise: random.Random | None) -> Evaluation:
            return Evaluation(
                self.inputs, 0, noise, {t: self._total(t, noise) for t in self.body.totals}
            )

        final = _outcome([value], start)
        return final.values, final.slack, "final"

    def column(self, operand: Operand) -> Column:
        bits, inputs = operand.dtype.bits, self.inputs
        given = [bits(value) for value in inputs.vectors.get(operand.name, [])]
        if operand.role is Role.SCALAR:
            given = [bits(inputs.scalars[operand.name])]
        elif operand.key_type:
            given = [
                w for k, v in inputs.table.items() for w in (operand.key_type.bits(k), bits(v))
            ]
        elif operand.role is Role.MATRIX:
            entries = ((r, c, v) for r, row in enumerate(inputs.matrix) for c, v in row)
            given = [word for r, c, v in entries for word in (r, c, bits(v))]
        if not operand.value:
            return Column(given, [], [], "none")
        values, slack, rule = self._expected(operand)
        return Column(given, [bits(value) for value in values], slack, rule)


def _lengths(body: Body, *, faults: bool) -> str:
    """At which lengths the sample still says what to expect."""
    computed = [r for r in body.roots if r.unnamed().kind is not Kind.INDEX or body.scan]
    positional = any(node.kind is Kind.INDEX for node in walk(computed))
    folds = [(total.fold, total.dtype) for total in body.totals]
    folds += [(body.scan.fold, body.stores[0].dtype)] if body.scan else []
    overflows = any(fold and fold.name == "prod" and dtype.is_float for fold, dtype in folds)
    shared = any(o.elementwise and (o.gathered or o.multiplied) for o in body.operands)
    if faults or (shared and (positional or overflows)):
        return "exact"
    return "at_most" if positional or overflows else "at_least" if shared else "any"


def sample(seed: str, body: Body) -> Sample:
    samplers = []
    for attempt in range(ATTEMPTS):
        samplers.append(_Sampler(body, seed, attempt))
        if all(element.is_telling for element in samplers[-1].elements):
            break
    best = max(samplers, key=lambda s: sum(element.is_telling for element in s.elements))
    faults = any(element.out_of_range for element in best.elements)
    keep = [int(element.values[-1]) for element in best.elements] if body.keep else []
    return Sample(
        [best.column(o) for o in body.operands], keep, _lengths(body, faults=faults), faults
    )
