"""What a row's expressions can do beyond those of a fold: loop, search, and draw numbers."""

import ast
from dataclasses import replace

from . import names
from .dtypes import BOOL, F32, F64, I64, U64, DType
from .expression import Builder, cast
from .folds import Fold
from .scope import Scope
from .totals import apply_to_syntax, reading
from .tree import Kind, Loop, Node

_FRACTION = "T(philox_{word}(seed, k) >> {dropped}) * {unit!r}"
_RANDOM = {
    "uniform": "{low}",
    "normal": "sqrt(-2 * log(1 - {low})) * cos(2 * pi * ({high}))",
}
"""As in kiln/random.hpp."""


def fold_call(node: ast.expr) -> tuple[str, list[ast.expr], str]:
    """The parts of name(args) or name(args).field. The name is empty for anything else."""
    match node:
        case ast.Call(ast.Name(name), args, []):
            return name, args, ""
        case ast.Attribute(ast.Call(ast.Name(name), args, []), field):
            return name, args, field
    return "", [], ""


class RowBuilder(Builder):
    functions = ("len", "searchsorted", *_RANDOM)

    def compound(self, node: ast.expr, hint: DType | None) -> Node:
        match fold_call(node):
            case (name, [ast.GeneratorExp() as terms], field) if name in self.scope.folds:
                return self._loop(node, self.scope.folds[name], terms, field)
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
                if not (dtype.is_float or dtype.is_integer):
                    self.fail(node, f"searchsorted takes numbers, not {dtype.name}")
                wanted = self.typed(value, dtype, "searchsorted")
                return Node(Kind.SEARCH, I64, (wanted,), vector, side == ["'right'"])
        self.fail(node, "write searchsorted(vector, value), with side='right' if you want that")

    def _random(self, node: ast.expr, name: str, args: list[ast.expr]) -> Node:
        if len(args) != 2:
            self.fail(node, f"{name} takes a seed and a counter, as in {name}(seed, i)")
        words = [cast(self.integer(arg, f"an argument of {name}", U64), U64) for arg in args]
        self.scope.uses_t = True
        t = self.scope.t if self.scope.t.is_float else F64
        digits = 24 if t is F32 else 53
        fractions = {
            word: _FRACTION.format(word=word, dropped=64 - digits, unit=2.0**-digits)
            for word in ("low", "high")
        }
        values = dict(zip(("seed", "k"), words, strict=True))
        scope = Scope(t, values, segments=self.scope.segments)
        return Builder(scope, self.key).expression(_RANDOM[name].format(**fractions))

    def _loop(self, node: ast.expr, fold: Fold, terms: ast.GeneratorExp, field: str) -> Node:
        match terms.generators:
            case [
                ast.comprehension(
                    ast.Name(name), ast.Call(ast.Name("range"), [_] | [_, _] as ends, []), filters
                )
            ]:
                pass
            case _:
                self.fail(node, f"a loop is written {fold.name}(... for j in range(start, stop))")
        if message := names.problem(name, names.VALUES):
            self.fail(node, message)
        bounds = [cast(self.integer(end, "an end of the range"), I64) for end in ends]
        counter = Node(Kind.COUNTER, I64, name=name)
        scope = replace(self.scope, values=self.scope.values | {name: counter})
        inside = RowBuilder(scope, self.key)
        args = terms.elt.elts if isinstance(terms.elt, ast.Tuple) else [terms.elt]
        total = apply_to_syntax(inside, fold, args, node, counter)
        values = total.terms
        for condition in reversed([inside.typed(test, BOOL, "'if'") for test in filters]):
            pairs = zip(values, total.identity, strict=True)
            values = [Node(Kind.WHERE, v.dtype, (condition, v, nothing)) for v, nothing in pairs]
        self.scope.uses_t, self.scope.product = scope.uses_t, scope.product
        loop = Loop(counter, replace(total, terms=values), reading(self, total, field, node))
        start = bounds[0] if len(bounds) == 2 else Node(Kind.LITERAL, I64)
        return Node(Kind.LOOP, loop.reading.dtype, (start, bounds[-1], *values), loop=loop)
