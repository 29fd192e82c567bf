"""Turns the syntax of an expression into a typed tree."""

import ast
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar, NoReturn

from ..errors import RowError, unknown
from ..ir import typed
from ..ir.dtypes import ALL_TYPES, BOOL, F64, I64, DType
from ..ir.operators import OPERATORS
from ..ir.tree import Kind, Node, walk
from . import names
from .hints import unknown_function
from .scope import Scope
from .syntax import (
    MAX_DEPTH,
    SYNTAX,
    is_untyped,
    literal_value,
    parse,
    parse_expression,
    plain_assignment,
)

TRANSPOSE_ADVICE = "a row cannot transpose; pass it the matrix A.transposed()"


def _product_advice(node: ast.expr) -> str:
    match node:
        case ast.BinOp(ast.Attribute(_, "T")):
            return TRANSPOSE_ADVICE
        case ast.BinOp(ast.Name()):
            return "a matrix multiplies a vector under 'in'; compute that vector in an earlier row"
    return "'@' takes two names; write it in brackets, as in s * (A @ x)"


@dataclass
class Builder:
    scope: Scope
    key: str
    functions: ClassVar[tuple[str, ...]] = ()
    """Those that a subclass adds."""

    def expression(self, text: str, hint: DType | None = None) -> Node:
        return self.build(parse_expression(self.key, text), hint)

    def statements(self, text: str) -> list[ast.stmt]:
        return parse(self.key, textwrap.dedent(text))

    def assignment(self, statement: ast.stmt) -> tuple[str, ast.expr]:  # noqa: RET503
        match plain_assignment(statement):
            case (ast.Name(name), value):
                return name, value
        self.fail(statement, f"{self.key!r} holds only statements like: name = expression")

    def let(self, text: str) -> list[tuple[Node, int]]:
        """Binds each name in the scope. Returns each value with its line."""
        named = []
        for statement in self.statements(text):
            name, expression = self.assignment(statement)
            if message := names.problem(name, names.VALUES):
                self.fail(statement, message)
            if name in self.scope.values:
                self.fail(statement, f"the name {name!r} is used twice")
            value = self.build(expression)
            loops_gather = any(node.loop and node.gathered for node in walk([value]))
            kind = Kind.LOCAL if loops_gather else Kind.LET
            self.scope.values[name] = Node(kind, value.dtype, (value,), name)
            named.append((self.scope.values[name], statement.lineno - 1))
        return named

    def build(self, node: ast.expr, hint: DType | None = None) -> Node:
        with self.at(node):
            if (value := literal_value(node)) is not None:
                return typed.literal(value, self._beside(hint), ast.unparse(node)[:40])
            result = self.compound(node, hint)
        if result.varies and result.is_final:
            self.require_width(node, "a reduction is finished only after all elements")
        if result.depth > MAX_DEPTH:
            self.fail(node, f"the value is nested more than {MAX_DEPTH} deep; split the row")
        return result

    def fail(self, node: ast.expr | ast.stmt, message: str) -> NoReturn:
        raise RowError(self.key, message, node.lineno - 1) from None

    @contextmanager
    def at(self, node: ast.expr) -> Iterator[None]:
        """Says where a mistake stands that the typed constructors find."""
        try:
            yield
        except typed.MixedTypesError as error:
            self.fail(node, f"{ast.unparse(node)[:60]!r} {error}")
        except typed.TypingError as error:
            self.fail(node, str(error))

    def require_width(self, node: ast.expr | ast.stmt, why_not: str) -> None:
        """Only segments of one width let an element use a finished reduction."""
        segments = self.scope.segments
        if not segments or segments.kind != "width":
            remedy = ', or segments = "width"' if segments else ""
            self.fail(node, f"{why_not}; use a second row{remedy}")

    def compound(self, node: ast.expr, hint: DType | None) -> Node:  # noqa: RET503
        match node:
            case ast.Constant(bool() as truth):
                return typed.truth(truth)
            case ast.Name(name) if name in self.scope.numbers:
                return self._number(name, hint)
            case ast.Name(name):
                return self._name(node, name)
            case ast.BinOp(ast.Name(matrix), ast.MatMult(), ast.Name(vector)):
                return self._product(node, matrix, vector)
            case ast.BinOp(_, ast.MatMult(), _):
                self.fail(node, _product_advice(node))
            case ast.BinOp(base, ast.Pow(), ast.Constant(2)):
                return self._apply("square", [base], hint)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
                type(op) in SYNTAX
            ):
                return self._apply(SYNTAX[type(op)], [left, right], hint)
            case ast.UnaryOp(op, operand) if type(op) in SYNTAX:
                return self._apply(SYNTAX[type(op)], [operand], hint)
            case ast.Compare(key, [ast.In()], [ast.Name(table)]):
                return self._lookup(node, table, key, None)
            case ast.Call(ast.Attribute(ast.Name(table), "get"), [key, missing], []):
                return self._lookup(node, table, key, missing)
            case ast.Call(ast.Attribute(value, "view"), [ast.Name(name)], []):
                return self._view(node, self.build(value), name)
            case ast.Call(ast.Name(name), args, []):
                return self._call(node, name, args, hint)
            case ast.Attribute(ast.Name(name), field) if fields := self.scope.records.get(name):
                return fields.get(field) or self.fail(node, unknown("field", field, fields))
            case ast.Attribute(ast.Name(name), "T") if name == self.scope.matrix:
                self.fail(node, TRANSPOSE_ADVICE)
            case ast.Attribute(ast.Name("left" | "right" as side), field) if (
                not self.scope.position
            ):
                return self._name(node, f"{side}.{field}")
            case ast.Call(ast.Attribute(ast.Name("np" | "numpy" | "math" as module), name)):
                self.fail(node, f"write {name} without '{module}.'")
            case ast.Subscript(ast.Name(name), _) if name in self.scope.tables:
                self.fail(node, f"a hash table is read as {name}.get(key, missing)")
            case ast.Subscript(ast.Name(vector), index):
                return self._gather(node, vector, index)
            case ast.Compare(_, [_, _, *_]):
                self.fail(node, "comparisons do not chain; write (a < b) & (c < d)")
            case ast.BoolOp() | ast.UnaryOp(ast.Not()):
                self.fail(node, "write &, | and ~ for 'and', 'or' and 'not'")
            case ast.IfExp():
                self.fail(node, "write where(condition, a, b) for 'a if condition else b'")
        self.fail(node, f"{ast.unparse(node)[:60]!r} is not part of the table's language")

    def _beside(self, hint: DType | None) -> DType:
        """The type that a number takes: its neighbour's, or else T."""
        self.scope.uses_t |= hint is None
        return hint or self.scope.t

    def _number(self, name: str, hint: DType | None) -> Node:
        is_float = self.scope.numbers[name] is float
        dtype = self._beside(hint) if hint or self.scope.t.is_float or not is_float else F64
        typed.require_number(dtype, "a float" if is_float else "an int", is_float=is_float)
        return self.scope.typed_numbers.setdefault(name, Node(Kind.SCALAR, dtype, name=name))

    def _name(self, node: ast.expr, name: str) -> Node:
        if fields := self.scope.records.get(name):
            self.fail(node, f"name a field, as in {name}.{next(iter(fields))}")
        if name == "i" and self.scope.position:
            return self.scope.position
        self._refuse_target(node, name)
        if name == self.scope.matrix:
            walked = f"sum(a for a, j in {name})"
            self.fail(
                node, f"a matrix can only be multiplied, as in {name} @ x, or walked: {walked}"
            )
        if name in self.scope.tables:
            self.fail(node, f"a hash table is read as {name}.get(key, missing) or key in {name}")
        if name not in self.scope.values:
            position = ["i"] if self.scope.position else []
            self.fail(node, unknown("name", name, [*self.scope.values, *position]))
        return self.scope.values[name]

    def _refuse_target(self, node: ast.expr, name: str) -> None:
        if name in self.scope.targets:
            self.fail(node, f"{name!r} is scattered to, so only its own update may read it")

    def _view(self, node: ast.expr, value: Node, name: str) -> Node:
        dtype = self.scope.dtype(name) or self.fail(node, unknown("type", name, ALL_TYPES))
        return typed.view(value, dtype)

    def _alike(self, args: list[ast.expr], hint: DType | None) -> list[Node]:
        """Builds operands that must share a type: first those that have one of their own."""
        built = {
            k: self.build(arg)
            for k, arg in enumerate(args)
            if not is_untyped(arg, self.scope.numbers)
        }
        dtype = next((operand.dtype for operand in built.values()), hint)
        return [built.get(k) or self.build(arg, dtype) for k, arg in enumerate(args)]

    def _apply(self, name: str, args: list[ast.expr], hint: DType | None) -> Node:
        return typed.call(name, *self._alike(args, None if OPERATORS[name].predicate else hint))

    def _call(self, node: ast.expr, name: str, args: list[ast.expr], hint: DType | None) -> Node:
        arities = {name: op.arity for name, op in OPERATORS.items()} | {"where": 3}
        arities |= dict.fromkeys([*ALL_TYPES, "T", *(["K"] if self.scope.k else [])], 1)
        if name in ("min", "max") and len(args) == 2:
            self.fail(node, f"{name}() reduces; for two values write {name}imum")
        if name in self.scope.folds:
            self.fail(node, f"{name}() reduces, which only the body of a fused row can do")
        if name not in arities:
            self.fail(node, unknown_function(name, [*arities, *self.scope.folds, *self.functions]))
        if len(args) != arities[name]:
            self.fail(node, f"{name} takes {arities[name]} argument(s), not {len(args)}")
        if name in OPERATORS:
            return self._apply(name, args, hint)
        if target := self.scope.dtype(name):
            numbers = self.scope.numbers
            is_real = numbers.get(ast.unparse(args[0])) is float and not target.is_float
            beside = F64 if is_real else target if is_untyped(args[0], numbers) else None
            return typed.cast(self.build(args[0], beside), target)
        return typed.where(self.build(args[0]), *self._alike(args[1:], hint))

    def input(self, node: ast.expr, name: str) -> DType:
        self._refuse_target(node, name)
        if name in self.scope.values and name not in self.scope.gatherable:
            self.fail(node, f"{name!r} must be one of the vectors under 'in'")
        if name not in self.scope.gatherable:
            self.fail(node, unknown("vector", name, self.scope.gatherable))
        return self.scope.gatherable[name]

    def typed(self, node: ast.expr, dtype: DType, taker: str) -> Node:
        value = self.build(node, dtype)
        if value.dtype is not dtype:
            self.fail(node, f"{taker} takes {dtype.name} here, not {value.dtype.name}")
        return value

    def integer(self, node: ast.expr, what: str, hint: DType = I64) -> Node:
        with self.at(node):
            return typed.integer(self.build(node, hint), what)

    def _gather(self, node: ast.expr, vector: str, index: ast.expr) -> Node:
        return typed.gather(vector, self.input(node, vector), self.build(index, I64))

    def _product(self, node: ast.expr, matrix: str, vector: str) -> Node:
        scope = self.scope
        if matrix != scope.matrix:
            self.fail(node, f'{matrix!r} is not the row\'s matrix; a fused row says matrix = "A"')
        if (dtype := self.input(node, vector)) is not scope.t:
            self.fail(node, f"{matrix} holds {scope.t.name}, but {vector} holds {dtype.name}")
        scope.product = scope.product or Node(Kind.PRODUCT, dtype, name=vector)
        if scope.product.name != vector:
            self.fail(node, "a row multiplies its matrix by one vector; use a second row")
        return scope.product

    def _lookup(self, node: ast.expr, name: str, key: ast.expr, missing: ast.expr | None) -> Node:
        if name not in self.scope.tables:
            self.fail(node, f'{name!r} is no hash table; a row says table = "H: u32 -> T"')
        key_type, value_type = self.scope.tables[name]
        wanted = [(key, key_type), *([(missing, value_type)] if missing else [])]
        args = tuple(self.typed(arg, dtype, name) for arg, dtype in wanted)
        if missing:
            return Node(Kind.GET, value_type, args, name)
        return Node(Kind.CONTAINS, BOOL, args, name)
