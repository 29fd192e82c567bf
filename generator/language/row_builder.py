"""What a row's expressions can do beyond those of a fold: loop, walk a matrix row, search, and
draw numbers."""

import ast
from collections.abc import Callable, Iterable
from dataclasses import replace

from ..ir import typed
from ..ir.dtypes import BOOL, F32, F64, I64, U64, DType
from ..ir.folds import BUILT_IN, Fold
from ..ir.tree import Kind, Loop, Node, Total, has
from ..ir.typed import cast
from . import names
from .expression import Builder
from .scope import Scope
from .totals import apply, apply_to_syntax, reading

_FRACTION = "T(philox_{word}({key}, k) >> {dropped}) * {unit!r}"
_RANDOM = {
    "uniform": ("seed", "{low}"),
    "normal": ("seed ^ 0x9E3779B97F4A7C15", "sqrt(-2 * log(1 - {low})) * cos(2 * pi * ({high}))"),
}
"""The key for Philox, and the formula. Both are as in kiln/random.hpp."""


def fold_call(node: ast.expr) -> tuple[str, list[ast.expr], str]:
    """The parts of name(args) or name(args).field. The name is empty for anything else."""
    match node:
        case ast.Call(ast.Name(name), args, []):
            return name, args, ""
        case ast.Attribute(ast.Call(ast.Name(name), args, []), field):
            return name, args, field
    return "", [], ""


def without_exclusive(node: ast.expr) -> tuple[ast.expr, ast.expr | None]:
    """Takes the `exclusive=` off a call such as cumsum(x, exclusive=True), and gives its value."""
    match node:
        case ast.Call(function, args, [ast.keyword("exclusive", value)]):
            return ast.Call(function, args, []), value
        case ast.Attribute(ast.Call() as call, field):
            plain, option = without_exclusive(call)
            return ast.Attribute(plain, field), option
    return node, None


def walks_entries(statements: Iterable[ast.stmt], matrix: str) -> bool:
    nodes = (node for statement in statements for node in ast.walk(statement))
    return any(isinstance(n, ast.comprehension) and ast.unparse(n.iter) == matrix for n in nodes)


class RowBuilder(Builder):
    functions = ("len", "searchsorted", *_RANDOM)

    def compound(self, node: ast.expr, hint: DType | None) -> Node:
        match fold_call(node):
            case (name, [ast.GeneratorExp() as terms], field) if name in self.scope.folds:
                total, read = self.loop(node, self.scope.folds[name], terms)
                return read(reading(self, total, field, node))
        match node:
            case ast.Call(ast.Name(name)) if name in self.scope.folds:
                pass
            case ast.Call(ast.Name("len"), [ast.Name(vector)], []):
                if vector not in self.scope.targets:
                    self.input(node, vector)
                return Node(Kind.LENGTH, I64, name=vector)
            case ast.Call(ast.Name("len")):
                self.fail(node, "len takes the name of a vector")
            case ast.Call(ast.Name("searchsorted")):
                return self._search(node)
            case ast.Call(ast.Name(name), args, []) if name in _RANDOM:
                return self._random(node, name, args)
        return super().compound(node, hint)

    def _search(self, node: ast.Call) -> Node:  # noqa: RET503
        sides = [*node.args[2:], *(k.value for k in node.keywords if k.arg == "side")]
        match (node.args[:2], [ast.unparse(side) for side in sides]):
            case ([ast.Name(vector), value], [] | ["'left'"] | ["'right'"] as side) if all(
                keyword.arg == "side" for keyword in node.keywords
            ):
                dtype = self.input(node, vector)
                wanted = self.build(value, dtype if dtype is not BOOL else None)
                return typed.search(vector, dtype, wanted, after_equals=side == ["'right'"])
        self.fail(node, "write searchsorted(vector, value), with side='right' if you want that")

    def _random(self, node: ast.expr, name: str, args: list[ast.expr]) -> Node:
        if len(args) != 2:
            self.fail(node, f"{name} takes a seed and a counter, as in {name}(seed, i)")
        words = [cast(self.integer(arg, f"an argument of {name}", U64), U64) for arg in args]
        self.scope.uses_t = True
        t = self.scope.t if self.scope.t.is_float else F64
        digits = 24 if t is F32 else 53
        key, formula = _RANDOM[name]
        fractions = {
            word: _FRACTION.format(word=word, key=key, dropped=64 - digits, unit=2.0**-digits)
            for word in ("low", "high")
        }
        values = dict(zip(("seed", "k"), words, strict=True))
        scope = Scope(t, values, segments=self.scope.segments)
        return Builder(scope, self.key).expression(formula.format(**fractions))

    def _gather(self, node: ast.expr, vector: str, index: ast.expr) -> Node:
        value = super()._gather(node, vector, index)
        is_at_column = value.args[0].kind is Kind.COLUMN
        return Node(Kind.NEIGHBOUR, value.dtype, name=vector) if is_at_column else value

    def _product(self, node: ast.expr, matrix: str, vector: str) -> Node:
        scope = self.scope
        if not scope.entry or matrix != scope.matrix:
            return super()._product(node, matrix, vector)
        dtype = self.input(node, vector)
        if dtype not in (scope.entry.dtype, F64):
            self.fail(
                node, f"{matrix} holds {scope.entry.dtype.name}, but {vector} holds {dtype.name}"
            )
        if vector not in scope.folded_products:
            factors = (cast(scope.entry, dtype), Node(Kind.NEIGHBOUR, dtype, name=vector))
            term = typed.call("multiply", *factors)
            scope.across.append(apply(BUILT_IN["sum"], dtype, [term], kind=Kind.ACROSS))
            scope.folded_products[vector] = scope.across[-1].readings[""]
        return scope.folded_products[vector]

    def loop(
        self, node: ast.expr, fold: Fold, terms: ast.GeneratorExp
    ) -> tuple[Total, Callable[[Node], Node]]:
        """The total, and what makes a value of the row from one of its readings."""
        scope = self.scope
        match terms.generators:
            case [
                ast.comprehension(
                    ast.Name(j), ast.Call(ast.Name("range"), [_] | [_, _] as ends, [])
                )
            ]:
                bounds = [cast(self.integer(end, "an end of the range"), I64) for end in ends]
                counter = Node(Kind.COUNTER, I64, name=j)
                total = self._folded(node, fold, terms, {j: counter}, Kind.FIELD)
                start = bounds[0] if len(bounds) == 2 else Node(Kind.LITERAL, I64)
                args = (start, bounds[-1], *total.terms)
                return total, lambda read: Node(
                    Kind.LOOP, read.dtype, args, loop=Loop(counter, total, read)
                )
            case [ast.comprehension(ast.Tuple([ast.Name(a), ast.Name(j)]), ast.Name(name))] if (
                scope.entry and name == scope.matrix and a != j
            ):
                bound = {a: scope.entry, j: Node(Kind.COLUMN, I64)}
                total = self._folded(node, fold, terms, bound, Kind.ACROSS)
                self._check_across(node, total)
                scope.across.append(total)
                return total, lambda read: read
        over = f", or {fold.name}(... for a, j in {scope.matrix})" if scope.matrix else ""
        return self.fail(
            node, f"a loop is written {fold.name}(... for j in range(start, stop)){over}"
        )

    def _check_across(self, node: ast.expr, total: Total) -> None:
        if not total.fold.commutes:
            self.fail(node, f"a matrix row has no order, and {total.fold.name} does not commute")
        if self.scope.is_in_loop:
            self.fail(node, "a fold over a matrix row cannot stand inside another loop")
        if has(total.terms, Kind.ACROSS) or any(term.is_final for term in total.terms):
            self.fail(
                node, "a fold over a matrix row cannot take the result of another; use a second row"
            )

    def _folded(
        self,
        node: ast.expr,
        fold: Fold,
        terms: ast.GeneratorExp,
        bound: dict[str, Node],
        kind: Kind,
    ) -> Total:
        """The last of the names that the loop binds is its position."""
        for message in filter(None, (names.problem(name, names.VALUES) for name in bound)):
            self.fail(node, message)
        records = {name: one for name, one in self.scope.records.items() if name not in bound}
        scope = replace(
            self.scope, values=self.scope.values | bound, records=records, is_in_loop=True
        )
        inside = RowBuilder(scope, self.key)
        args = terms.elt.elts if isinstance(terms.elt, ast.Tuple) else [terms.elt]
        total = apply_to_syntax(inside, fold, args, node, [*bound.values()][-1], kind)
        values = total.terms
        for test in reversed(terms.generators[0].ifs):
            condition, pairs = (
                inside.typed(test, BOOL, "'if'"),
                zip(values, total.identity, strict=True),
            )
            values = [typed.where(condition, v, nothing) for v, nothing in pairs]
        self.scope.uses_t, self.scope.product = scope.uses_t, scope.product
        return replace(total, terms=values)
