"""Turns the text of an expression into a typed tree. Python's own parser reads it."""

import ast
import math
import sys
import warnings
from dataclasses import dataclass, field
from typing import NoReturn

from .dtypes import ALL_TYPES, BOOL, I64, DType, Number
from .errors import RowError, unknown
from .names import CONSTANTS
from .operators import DOMAINS, FOLDS, OPERATORS, Fold
from .tree import Kind, Node

MAX_LENGTH = 20_000
MAX_DEPTH = 200
# Each level takes a few frames.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 20 * MAX_DEPTH))

SYNTAX: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.Pow: "power",
    ast.BitAnd: "bitwise_and",
    ast.BitOr: "bitwise_or",
    ast.BitXor: "bitwise_xor",
    ast.LShift: "left_shift",
    ast.RShift: "right_shift",
    ast.USub: "negative",
    ast.Invert: "invert",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
}


def parse(key: str, text: str) -> list[ast.stmt]:
    """The statements of `text`. Their depth is checked here, before anything recurses."""
    if len(text) > MAX_LENGTH:
        raise RowError(key, f"the text is longer than {MAX_LENGTH} characters; split the row")
    too_deep = RowError(key, f"the expression is nested more than {MAX_DEPTH} deep; split the row")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = ast.parse(text)
    except SyntaxError as error:
        raise RowError(key, f"syntax error: {error.msg}", (error.lineno or 1) - 1) from None
    except (RecursionError, MemoryError):
        raise too_deep from None
    except ValueError as error:
        raise RowError(key, f"syntax error: {error}") from None
    level: list[ast.AST] = list(module.body)
    for _ in range(MAX_DEPTH + 1):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise too_deep
    return module.body


def _literal_value(node: ast.expr) -> Number | None:
    match node:
        case ast.Constant(int() | float() as value) if not isinstance(value, bool):
            return value
        case ast.Name(name) if name in CONSTANTS:
            return float(getattr(math, name))
        case ast.UnaryOp(ast.USub(), operand) if (inner := _literal_value(operand)) is not None:
            return -inner
    return None


def _is_untyped(node: ast.expr) -> bool:
    """Whether it is made of literals alone, and so takes its neighbour's type."""
    match node:
        case ast.UnaryOp(_, operand):
            return _is_untyped(operand)
        case ast.BinOp(left, _, right):
            return _is_untyped(right) and _is_untyped(left)
        case ast.Call(ast.Name("where"), args):
            return all(map(_is_untyped, args[1:]))
        case ast.Call(ast.Name(name), args) if name in OPERATORS:
            return not OPERATORS[name].predicate and all(map(_is_untyped, args))
    return _literal_value(node) is not None


@dataclass
class Scope:
    """The names that a row's expressions can use, for one value of T."""

    t: DType
    values: dict[str, Node] = field(default_factory=dict)
    gatherable: dict[str, DType] = field(default_factory=dict)
    matrix: str | None = None
    table: tuple[str, DType, DType] | None = None
    may_reduce: bool = False
    uses_t: bool = False
    product: Node | None = None
    totals: int = 0

    def dtype(self, name: str) -> DType | None:
        self.uses_t |= name == "T"
        return self.t if name == "T" else ALL_TYPES.get(name)

    def total(self, fold: Fold, term: Node) -> Node:
        self.totals += 1
        return Node(Kind.TOTAL, term.dtype, (term,), f"{fold.name}_{self.totals}_", fold=fold)


@dataclass
class Builder:
    scope: Scope
    key: str

    def expression(self, text: str) -> Node:
        match parse(self.key, " ".join(text.split())):
            case [ast.Expr(value)]:
                return self.build(value)
        raise RowError(self.key, "expected one expression; only a fused row has statements")

    def build(self, node: ast.expr, hint: DType | None = None) -> Node:
        if (value := _literal_value(node)) is not None:
            return self._literal(node, value, hint)
        result = self._compound(node, hint)
        if result.varies and result.is_final:
            self.fail(node, "a reduction is finished only after all elements; use a second row")
        if result.depth > MAX_DEPTH:
            self.fail(node, f"the value is nested more than {MAX_DEPTH} deep; split the row")
        return result

    def fail(self, node: ast.expr | ast.stmt, message: str) -> NoReturn:
        raise RowError(self.key, message, node.lineno - 1)

    def _compound(self, node: ast.expr, hint: DType | None) -> Node:  # noqa: RET503
        match node:
            case ast.Constant(bool() as truth):
                return Node(Kind.LITERAL, BOOL, value=int(truth))
            case ast.Name(name):
                return self._name(node, name)
            case ast.BinOp(ast.Name(matrix), ast.MatMult(), ast.Name(vector)):
                return self._product(node, matrix, vector)
            case ast.BinOp(_, ast.MatMult(), _):
                self.fail(node, "'@' takes two names; write it in brackets, as in s * (A @ x)")
            case ast.BinOp(base, ast.Pow(), ast.Constant(2)):
                return self._apply(node, "square", [base], hint)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
                type(op) in SYNTAX
            ):
                return self._apply(node, SYNTAX[type(op)], [left, right], hint)
            case ast.UnaryOp(op, operand) if type(op) in SYNTAX:
                return self._apply(node, SYNTAX[type(op)], [operand], hint)
            case ast.Compare(key, [ast.In()], [ast.Name(table)]):
                return self._lookup(node, table, key, None)
            case ast.Call(ast.Attribute(ast.Name(table), "get"), [key, missing], []):
                return self._lookup(node, table, key, missing)
            case ast.Call(ast.Name(name), args, []):
                return self._call(node, name, args, hint)
            case ast.Subscript(ast.Name(vector), index):
                return self._gather(node, vector, index)
            case ast.Compare(_, [_, _, *_]):
                self.fail(node, "comparisons do not chain; write (a < b) & (c < d)")
            case ast.BoolOp() | ast.UnaryOp(ast.Not()):
                self.fail(node, "write &, | and ~ for 'and', 'or' and 'not'")
            case ast.IfExp():
                self.fail(node, "write where(condition, a, b) for 'a if condition else b'")
        self.fail(node, f"{ast.unparse(node)[:60]!r} is not part of the table's language")

    def _literal(self, node: ast.expr, value: Number, hint: DType | None) -> Node:
        self.scope.uses_t |= hint is None
        dtype = hint or self.scope.t
        text = ast.unparse(node)[:40]
        if dtype is BOOL:
            self.fail(node, f"{text} stands beside a bool; convert that, as in T(a > b)")
        if dtype.is_integer and isinstance(value, float):
            self.fail(node, f"{text} stands beside {dtype.name}; convert that, as in f64(a)")
        fitted = dtype.fit(value)
        overflows = math.isinf(fitted) and "inf" not in text if dtype.is_float else fitted != value
        if overflows:
            self.fail(node, f"{text} does not fit {dtype.name}")
        return Node(Kind.LITERAL, dtype, value=fitted)

    def _name(self, node: ast.expr, name: str) -> Node:
        if name == "i":
            return Node(Kind.INDEX, I64)
        if name == self.scope.matrix:
            self.fail(node, f"a matrix can only be multiplied, as in {name} @ x")
        if self.scope.table and name == self.scope.table[0]:
            self.fail(node, f"a hash table is read as {name}.get(key, missing) or key in {name}")
        if name not in self.scope.values:
            self.fail(node, unknown("name", name, [*self.scope.values, "i"]))
        return self.scope.values[name]

    def _alike(self, node: ast.expr, args: list[ast.expr], hint: DType | None) -> tuple[Node, ...]:
        """Build operands that must share a type."""
        typed = {k: self.build(arg) for k, arg in enumerate(args) if not _is_untyped(arg)}
        dtype = next((operand.dtype for operand in typed.values()), hint)
        operands = tuple(typed.get(k) or self.build(arg, dtype) for k, arg in enumerate(args))
        first, last = operands[0].dtype.name, operands[-1].dtype.name
        if first != last:
            text = ast.unparse(node)[:60]
            self.fail(node, f"{text!r} mixes {first} and {last}; convert one, as in {first}(x)")
        return operands

    def _apply(self, node: ast.expr, name: str, args: list[ast.expr], hint: DType | None) -> Node:
        operator = OPERATORS[name]
        operands = self._alike(node, args, None if operator.predicate else hint)
        dtype = operands[0].dtype
        if name == "divide" and dtype.is_integer:
            self.fail(node, f"'/' does not take {dtype.name}; write // or convert to a float")
        if not operator.accepts(dtype):
            self.fail(node, f"{name} takes {DOMAINS[operator.domain][0]}, not {dtype.name}")
        return Node(Kind.CALL, BOOL if operator.predicate else dtype, operands, operator=operator)

    def _call(self, node: ast.expr, name: str, args: list[ast.expr], hint: DType | None) -> Node:
        arities = {name: op.arity for name, op in OPERATORS.items()} | {"where": 3}
        arities |= dict.fromkeys([*ALL_TYPES, "T", *FOLDS], 1)
        if name not in arities:
            self.fail(node, unknown("function", name, arities))
        if len(args) != arities[name]:
            advice = f"; for two values write {name}imum" if name in ("min", "max") else ""
            self.fail(node, f"{name} takes {arities[name]} argument(s), not {len(args)}{advice}")
        if name in OPERATORS:
            return self._apply(node, name, args, hint)
        if name in FOLDS:
            return self._reduce(node, FOLDS[name], self.build(args[0]))
        if target := self.scope.dtype(name):
            value = self.build(args[0], target if _is_untyped(args[0]) else None)
            return value if value.dtype is target else Node(Kind.CAST, target, (value,))
        condition = self.build(args[0])
        if condition.dtype is not BOOL:
            self.fail(node, f"the condition of where is {condition.dtype.name}, not bool")
        branches = self._alike(node, args[1:], hint)
        return Node(Kind.WHERE, branches[0].dtype, (condition, *branches))

    def _reduce(self, node: ast.expr, fold: Fold, term: Node) -> Node:
        if not self.scope.may_reduce:
            self.fail(node, f"{fold.name}() reduces, which only the body of a fused row can do")
        if term.is_final:
            self.fail(node, "a reduction cannot take the result of another; use a second row")
        if term.dtype is BOOL:
            self.fail(node, f"{fold.name} does not take bool; convert it, as in i64(a > 0)")
        return self.scope.total(fold, term)

    def _input(self, node: ast.expr, name: str) -> DType:
        if name in self.scope.values and name not in self.scope.gatherable:
            self.fail(node, f"{name!r} must be one of the vectors under 'in'")
        if name not in self.scope.gatherable:
            self.fail(node, unknown("vector", name, self.scope.gatherable))
        return self.scope.gatherable[name]

    def _gather(self, node: ast.expr, vector: str, index: ast.expr) -> Node:
        dtype = self._input(node, vector)
        at = self.build(index, I64)
        if not at.dtype.is_integer:
            self.fail(node, f"the index of {vector} is {at.dtype.name}, not an integer")
        return Node(Kind.GATHER, dtype, (at,), vector)

    def _product(self, node: ast.expr, matrix: str, vector: str) -> Node:
        scope = self.scope
        if matrix != scope.matrix:
            self.fail(node, f'{matrix!r} is not the row\'s matrix; a fused row says matrix = "A"')
        if (dtype := self._input(node, vector)) is not scope.t:
            self.fail(node, f"{matrix} holds {scope.t.name}, but {vector} holds {dtype.name}")
        scope.product = scope.product or Node(Kind.PRODUCT, dtype, name=vector)
        if scope.product.name != vector:
            self.fail(node, "a row multiplies its matrix by one vector; use a second row")
        return scope.product

    def _lookup(self, node: ast.expr, name: str, key: ast.expr, missing: ast.expr | None) -> Node:
        if not self.scope.table or self.scope.table[0] != name:
            self.fail(node, f'{name!r} is no hash table; a fused row says table = "H: u32 -> T"')
        _, key_type, value_type = self.scope.table
        wanted = [(key, key_type), *([(missing, value_type)] if missing else [])]
        args = tuple(self.build(arg, dtype) for arg, dtype in wanted)
        for arg, (_, dtype) in zip(args, wanted, strict=True):
            if arg.dtype is not dtype:
                self.fail(node, f"{name} takes {dtype.name} here, not {arg.dtype.name}")
        if missing:
            return Node(Kind.GET, value_type, args, name)
        return Node(Kind.CONTAINS, BOOL, args, name)
