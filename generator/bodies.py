"""Lowers the keys of a row, for one value of T, to a `Body`."""

import ast
import re
import textwrap
from collections.abc import Callable
from dataclasses import replace

from . import names
from .dtypes import ALL_TYPES, BOOL, I64, U64, DType
from .errors import RowError, unknown
from .expression import Builder, Scope, parse
from .keys import Keys
from .model import Body, Operand, Role, Scan
from .operators import FOLDS, Fold
from .tree import Kind, Node, walk

MAX_OPERANDS = 32
MAX_SELECT_COLUMNS = 8
MAX_TOTALS = 16
KEY_OF = {
    Role.MATRIX: "matrix",
    Role.TABLE: "table",
    Role.INPUT: "in",
    Role.INOUT: "inout",
    Role.SCALAR: "scalars",
}


class Lowering:
    """Collects a row's operands. `own` names those that its family adds."""

    def __init__(self, keys: Keys, t: DType, own: tuple[str, ...] = ()) -> None:
        self.keys = keys
        self.scope = Scope(t)
        self.operands: list[Operand] = []
        self._own = own
        if "matrix" in keys.values:
            self._declare_matrix(keys.text("matrix"))
        if "table" in keys.values:
            self._declare_table(keys.text("table"))
        for role in (Role.INPUT, Role.INOUT, Role.SCALAR):
            for text in keys.texts(KEY_OF[role]):
                self._declare_value(role, text)

    def check_name(self, key: str, name: str, line: int = 0) -> None:
        reserved = names.LANGUAGE | names.GENERATED | frozenset(self._own)
        if message := names.problem(name, reserved):
            raise RowError(key, message, line)
        if any(operand.name == name for operand in self.operands):
            raise RowError(key, f"the name {name!r} is used twice", line)

    def expression(self, key: str) -> Node:
        return Builder(self.scope, key).expression(self.keys.text(key))

    def term(self) -> tuple[Fold, Node]:
        """The operation and the terms of a reduction or a scan."""
        fold, term = FOLDS[self.keys.choice("op", FOLDS, "sum")], self.expression("expr")
        if term.dtype is BOOL:
            raise RowError("expr", f"{fold.name} does not take bool; convert it, as in i64(a > 0)")
        return fold, term

    def write(self, name: str, role: Role, value: Node) -> None:
        vector = role is Role.OUTPUT
        self.operands.append(Operand(name, role, value.dtype, elementwise=vector, value=value))

    def finish(self, scan: Scan | None = None, keep: Node | None = None) -> Body:
        roots = [node for node in (keep, *(o.value for o in self.operands)) if node]
        uses = {(node.kind, node.name) for node in walk(roots)}
        operands = [self._with_uses(operand, uses) for operand in self.operands]
        if not any(o.role in (Role.MATRIX, Role.INOUT) or o.is_read for o in operands):
            if any(operand.name == "n" for operand in operands):
                raise RowError(None, "a row that reads no vector gets its length as 'n'; rename n")
            operands.insert(0, Operand("n", Role.LENGTH, U64))
        if len(operands) > MAX_OPERANDS or self.scope.totals > MAX_TOTALS:
            limits = f"{MAX_OPERANDS} operands and {MAX_TOTALS} reductions"
            raise RowError(None, f"a row has at most {limits}; split it")
        t = self.scope.t
        return Body(t, t.name if self.scope.uses_t else "", tuple(operands), scan, keep)

    def _with_uses(self, operand: Operand, uses: set[tuple[Kind, str]]) -> Operand:
        kinds = {kind for kind, name in uses if name == operand.name and kind is not Kind.LOCAL}
        if operand.role is Role.MATRIX:
            kinds = {kind for kind, _ in uses if kind is Kind.PRODUCT}
        if operand.role in KEY_OF and not (kinds or operand.value or operand.name in self._own):
            raise RowError(KEY_OF[operand.role], f"{operand.name!r} is never used")
        if operand.role is not Role.INPUT:
            return operand
        return replace(
            operand,
            elementwise=Kind.ELEMENT in kinds,
            gathered=Kind.GATHER in kinds,
            multiplied=Kind.PRODUCT in kinds,
        )

    def _dtype(self, key: str, name: str) -> DType:
        if dtype := self.scope.dtype(name):
            return dtype
        raise RowError(key, unknown("type", name, [*ALL_TYPES, "T"]))

    def _declare_value(self, role: Role, text: str) -> None:
        name, colon, type_name = (part.strip() for part in text.partition(":"))
        self.check_name(KEY_OF[role], name)
        dtype = self._dtype(KEY_OF[role], type_name if colon else "T")
        kind = Kind.SCALAR if role is Role.SCALAR else Kind.ELEMENT
        self.scope.values[name] = Node(kind, dtype, name=name)
        if role is Role.INPUT:
            self.scope.gatherable[name] = dtype
        self.operands.append(Operand(name, role, dtype, elementwise=role is Role.INOUT))

    def _declare_matrix(self, name: str) -> None:
        self.check_name("matrix", name)
        dtype = self._dtype("matrix", "T")
        if not dtype.is_float:
            raise RowError("types", f"a matrix holds f32 or f64, not {dtype.name}")
        self.scope.matrix = name
        self.operands.append(Operand(name, Role.MATRIX, dtype))

    def _declare_table(self, text: str) -> None:
        match = re.fullmatch(r"\s*(\w+)\s*:\s*(\w+)\s*->\s*(\w+)\s*", text)
        if not match:
            raise RowError("table", 'name the table and its types, as in table = "H: u32 -> T"')
        self.check_name("table", match[1])
        key, value = self._dtype("table", match[2]), self._dtype("table", match[3])
        if not key.is_integer or min(key.size, value.size) < 4:
            raise RowError("table", "a hash table maps integers to numbers, of 32 or 64 bits")
        self.scope.table = (match[1], key, value)
        self.operands.append(Operand(match[1], Role.TABLE, value, key_type=key))


def lower_map(keys: Keys, t: DType) -> Body:
    keys.allow("in", "scalars", "expr", "types")
    row = Lowering(keys, t, ("out",))
    row.write("out", Role.OUTPUT, row.expression("expr"))
    return row.finish()


def lower_map_reduce(keys: Keys, t: DType) -> Body:
    keys.allow("in", "scalars", "expr", "op", "types")
    row = Lowering(keys, t, ("result",))
    row.write("result", Role.RESULT, row.scope.total(*row.term()))
    return row.finish()


def lower_scan(keys: Keys, t: DType) -> Body:
    keys.allow("in", "scalars", "expr", "op", "kind", "types")
    row = Lowering(keys, t, ("init", "out"))
    fold, term = row.term()
    row.operands.append(Operand("init", Role.SCALAR, term.dtype))
    row.write("out", Role.OUTPUT, term)
    return row.finish(
        scan=Scan(fold, keys.choice("kind", ("exclusive", "inclusive")) == "inclusive")
    )


def lower_select(keys: Keys, t: DType) -> Body:
    keys.allow("in", "scalars", "keep", "expr", "types")
    columns = keys.required("expr")
    row = Lowering(keys, t, ("count",) if isinstance(columns, dict) else ("count", "out"))
    keep = row.expression("keep")
    if keep.dtype is not BOOL:
        raise RowError("keep", f"'keep' is {keep.dtype.name}, not bool; write a comparison")
    if not isinstance(columns, dict):
        row.write("out", Role.OUTPUT, row.expression("expr"))
    elif not 0 < len(columns) <= MAX_SELECT_COLUMNS:
        raise RowError("expr", f"a select keeps 1 to {MAX_SELECT_COLUMNS} columns")
    else:
        for name, text in columns.items():
            row.check_name("expr", name)
            if not isinstance(text, str):
                raise RowError("expr", f"the column {name!r} must be a string")
            row.write(name, Role.OUTPUT, Builder(row.scope, "expr").expression(text))
    row.operands.append(Operand("count", Role.RESULT, I64))
    return row.finish(keep=keep)


def _run_statements(row: Lowering) -> list[tuple[Node, int]]:
    """Bind the name of each statement in the row's scope. Returns each value with its line."""
    builder = Builder(row.scope, "body")
    inout = {operand.name: operand.dtype for operand in row.operands if operand.role is Role.INOUT}
    assigned: list[tuple[Node, int]] = []
    for statement in parse("body", textwrap.dedent(row.keys.text("body"))):
        match statement:
            case ast.Assign([ast.Name(name)], expression):
                pass
            case ast.AugAssign(ast.Name(name) as target, op, operand):
                expression = ast.copy_location(ast.BinOp(target, op, operand), statement)
            case _:
                builder.fail(statement, "a body holds only statements like: name = expression")
        if name not in inout:
            if any(operand.name == name for operand in row.operands):
                builder.fail(statement, f"{name!r} cannot be assigned; only 'inout' vectors can")
            row.check_name("body", name, statement.lineno - 1)
        value = builder.build(expression, inout.get(name))
        if name in inout and (value.dtype is not inout[name] or value.is_final):
            builder.fail(statement, f"{name!r} takes one {inout[name].name} for each element")
        row.scope.values[name] = Node(Kind.LOCAL, value.dtype, (value,), name)
        assigned.append((row.scope.values[name], statement.lineno - 1))
    return assigned


def lower_fused(keys: Keys, t: DType) -> Body:
    keys.allow("matrix", "table", "in", "inout", "scalars", "out", "body", "formats", "types")
    row = Lowering(keys, t)
    row.scope.may_reduce = True
    assigned = _run_statements(row)
    last = {node.name: node for node, _ in assigned}
    for k, operand in enumerate(row.operands):
        if operand.role is Role.INOUT:
            if operand.name not in last:
                raise RowError("inout", f"{operand.name!r} is never assigned; list it under 'in'")
            row.operands[k] = replace(operand, value=last[operand.name])
    for name in keys.texts("out"):
        row.check_name("out", name)
        if name not in last:
            raise RowError("out", unknown("result", name, last))
        row.write(name, Role.OUTPUT if last[name].varies else Role.RESULT, last[name])
    used = set(walk(operand.value for operand in row.operands if operand.value))
    if not used:
        raise RowError(None, "the row writes nothing; list its results under 'out' or 'inout'")
    for node, line in assigned:
        if node not in used:
            raise RowError("body", f"{node.name!r} is never used; list it under 'out'", line)
    return row.finish()


def lower_spmv(keys: Keys, t: DType) -> Body:
    keys.allow("formats", "types")
    general: dict[str, object] = {
        "matrix": "A",
        "in": ["x"],
        "inout": ["y"],
        "scalars": ["alpha", "beta"],
        "body": "scaled = alpha * (A @ x)\ny = where(beta == 0, scaled, scaled + beta * y)",
    }
    return lower_fused(Keys(general), t)


LOWERINGS: dict[str, Callable[[Keys, DType], Body]] = {
    "map": lower_map,
    "map_reduce": lower_map_reduce,
    "scan": lower_scan,
    "select": lower_select,
    "spmv": lower_spmv,
    "fused": lower_fused,
}
