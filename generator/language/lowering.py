"""What the families share in turning the keys of a row, for one value of T, into a `Body`."""

import re
from collections.abc import Container
from dataclasses import replace

from ..errors import RowError
from ..families.family import ExpressionFamily
from ..ir.dtypes import I64, U64
from ..ir.model import Body, Operand, Role, Segments, Total, Update
from ..ir.tree import Kind, Node, exactly_used, walk
from . import names
from .expression import Builder
from .keys import Keys
from .row_builder import RowBuilder, walks_entries
from .scope import Scope
from .syntax import parse_expression
from .totals import apply_in_row, sole_reading
from .updates import update_of

MAX_OPERANDS = 128 + 16
"""As in src/runtime/operands.hpp: those of the largest chain, and of its sink."""
MAX_WRITTEN = 32
MAX_TOTALS = 16
MAX_TARGETS = 12
KEY_OF = {
    Role.MATRIX: "matrix",
    Role.TABLE: "table",
    Role.INPUT: "in",
    Role.INOUT: "inout",
    Role.TARGET: "inout",
    Role.SCALAR: "scalars",
}
COMMON_KEYS = ("table", "in", "scalars", "let", "expr", "types", "key_types")


class Lowering:
    """Collects a row's operands. `own` names those that its family adds."""

    def __init__(
        self, keys: Keys, scope: Scope, own: tuple[str, ...] = (), scattered: Container[str] = ()
    ) -> None:
        self.keys = keys
        self.scope = scope
        self.operands: list[Operand] = []
        self.updates: list[Update] = []
        self._own = own
        if "matrix" in keys.values:
            self._declare_matrix(keys.text("matrix"))
        for text in keys.one_or_more("table") if "table" in keys.values else ():
            self._declare_table(text)
        for text in keys.texts("in"):
            self._declare_value(Role.INPUT, text)
        for text in keys.texts("inout"):
            is_target = text.partition(":")[0].strip() in scattered
            self._declare_value(Role.TARGET if is_target else Role.INOUT, text)
        if "segments" in keys.values:
            self._declare_segments(keys.text("segments"))
        for text in keys.texts("scalars"):
            self._declare_value(Role.SCALAR, text)
        self._named = RowBuilder(scope, "let").let(keys.text("let")) if "let" in keys.values else []

    def check_name(self, key: str, name: str, line: int = 0) -> None:
        reserved = names.VALUES | names.GENERATED | frozenset(self._own)
        if message := names.problem(name, reserved):
            raise RowError(key, message, line)

    def add(self, key: str, operand: Operand) -> None:
        """An operand that the user has named."""
        self.check_name(key, operand.name)
        if any(other.name == operand.name for other in self.operands):
            raise RowError(key, f"the name {operand.name!r} is used twice")
        self.operands.append(operand)

    def expression(self, key: str) -> Node:
        return RowBuilder(self.scope, key).expression(self.keys.text(key))

    def folded(self) -> tuple[Total, Node]:
        """The fold that `op` and `expr` describe, and what `result` makes of it."""
        keys = self.keys
        fold = self.scope.folds[keys.choice("op", self.scope.folds, "sum")]
        args = [parse_expression("expr", text) for text in keys.one_or_more("expr")]
        total = apply_in_row(
            RowBuilder(self.scope, "expr"), fold, args, parse_expression("expr", "0")
        )
        if "result" not in keys.values:
            if value := sole_reading(total):
                return total, value
            raise RowError(
                "op", f'say what to keep of {fold.name}, as in result = "{[*total.fields][-1]}"'
            )
        if fold.domain:
            raise RowError(
                "result", f"{fold.name} gives one value; 'result' is for a fold of your own"
            )
        self.scope.values |= total.fields
        value = self.expression("result")
        if not value.is_final:
            raise RowError("result", f"'result' uses no field of {fold.name}")
        return total, value

    def finish(self, family: ExpressionFamily, keep: Node | None = None, kind: str = "") -> Body:
        t, totals = self.scope.t, tuple(self.scope.totals)
        suffix = t.name if self.scope.uses_t else ""
        operands, updates = list(self.operands), tuple(self.updates)
        body = Body(family, t, suffix, tuple(operands), totals, keep, kind, updates)
        body = replace(body, segments=self.scope.segments, across=tuple(self.scope.across))
        used = set(walk(body.roots))
        for node, line in self._named:
            if node not in used:
                raise RowError("let", f"{node.name!r} is never used", line)
        exact = {node.name for node in exactly_used(body.roots) if node.kind is Kind.SCALAR}
        uses = {(node.kind, node.name) for node in used if not node.is_named}
        if body.segments and body.segments.kind == "runs":
            uses.add((Kind.ELEMENT, body.segments.by))
        operands = [self._with_uses(operand, uses, exact) for operand in operands]
        if len({update.target for update in updates}) > MAX_TARGETS:
            raise RowError(None, f"a row scatters to at most {MAX_TARGETS} targets; split it")
        if not any(o.role in (Role.MATRIX, Role.INOUT) or o.is_read for o in operands):
            if any(operand.name == "n" for operand in operands):
                raise RowError(None, "a row that reads no vector gets its length as 'n'; rename n")
            operands.insert(0, Operand("n", Role.LENGTH, U64))
        count = len(operands) + sum(
            o.gathered and bool(o.elementwise or o.update) for o in operands
        )
        if count > MAX_OPERANDS or len(body.written) > MAX_WRITTEN or len(totals) > MAX_TOTALS:
            limits = f"{MAX_OPERANDS} operands, {MAX_WRITTEN} results and {MAX_TOTALS} reductions"
            raise RowError(None, f"a row has at most {limits}; split it")
        return replace(body, operands=tuple(operands))

    def _with_uses(self, operand: Operand, uses: set[tuple[Kind, str]], exact: set[str]) -> Operand:
        if operand.optional or operand.role not in KEY_OF:
            return operand
        kinds = {kind for kind, name in uses if name == operand.name}
        if operand.role is Role.MATRIX:
            kinds = {kind for kind, _ in uses if kind in (Kind.PRODUCT, Kind.ACROSS)}
        update = update_of(self.updates, operand.name)
        if update and operand.role is Role.TABLE and kinds:
            raise RowError(
                "body", f"a row cannot both read and update {operand.name}; use two rows"
            )
        if not (kinds or operand.value or update):
            raise RowError(KEY_OF[operand.role], f"{operand.name!r} is never used")
        return replace(
            operand,
            elementwise=operand.elementwise or Kind.ELEMENT in kinds,
            gathered=bool(kinds & {Kind.GATHER, Kind.LENGTH, Kind.SEARCH}),
            searched=Kind.SEARCH in kinds,
            indexed=Kind.GATHER in kinds,
            update=update,
            multiplied=operand.role is Role.INPUT and bool(kinds & {Kind.PRODUCT, Kind.NEIGHBOUR}),
            wraps=Kind.SCALAR in kinds and operand.dtype.is_integer and operand.name not in exact,
        )

    def _declare_value(self, role: Role, text: str) -> None:
        name, dtype = self.scope.declaration(KEY_OF[role], text)
        self.add(KEY_OF[role], Operand(name, role, dtype, elementwise=role is Role.INOUT))
        if role is Role.TARGET:
            self.scope.targets[name] = dtype
            return
        kind = Kind.SCALAR if role is Role.SCALAR else Kind.ELEMENT
        self.scope.values[name] = Node(kind, dtype, name=name)
        if role is Role.INPUT:
            self.scope.gatherable[name] = dtype

    def _declare_segments(self, text: str) -> None:
        """The table's own names take the place of `segment` and `j`."""
        scope = self.scope
        if runs := re.fullmatch(r"\s*runs\(\s*(\w+)\s*\)\s*", text):
            if runs[1] not in scope.gatherable or scope.gatherable[runs[1]].kind == "half":
                raise RowError("segments", f"{runs[1]!r} must be a vector of numbers under 'in'")
            scope.segments = Segments("runs", runs[1])
        elif text in ("width", "offsets"):
            self.add("segments", Operand(text, Role(text), I64))
            scope.segments = Segments(text, text)
        else:
            raise RowError("segments", 'write segments = "width", "offsets" or "runs(key)"')
        scope.values.setdefault("segment", Node(Kind.SEGMENT, I64))
        scope.values.setdefault("j", Node(Kind.PLACE, I64))

    def _declare_matrix(self, text: str) -> None:
        scope = self.scope
        name, dtype = scope.declaration("matrix", text)
        self.add("matrix", Operand(name, Role.MATRIX, dtype))
        if not dtype.is_float:
            advice = f'; for vectors of that type write matrix = "{name}: f32"'
            raise RowError("types", f"a matrix holds f32 or f64, not {dtype.name}{advice}")
        scope.matrix = name
        statements = Builder(scope, "body").statements(self.keys.text("body"))
        if dtype is not scope.t or walks_entries(statements, name):
            scope.entry = Node(Kind.ENTRY, dtype)

    def _declare_table(self, text: str) -> None:
        match = re.fullmatch(r"\s*(\w+)\s*:\s*(\w+)\s*->\s*(\w+)\s*", text)
        if not match:
            raise RowError("table", 'name the table and its types, as in table = "H: u32 -> T"')
        key, value = (self.scope.named_type("table", match[k]) for k in (2, 3))
        self.add("table", Operand(match[1], Role.TABLE, value, key_type=key))
        if not key.is_integer or min(key.size, value.size) < 4:
            raise RowError("table", "a hash table maps integers to numbers, of 32 or 64 bits")
        self.scope.tables[match[1]] = (key, value)


def output(name: str, value: Node, field: str = "") -> Operand:
    return Operand(name, Role.OUTPUT, value.dtype, elementwise=True, value=value, field=field)


def result(name: str, value: Node) -> Operand:
    return Operand(name, Role.RESULT, value.dtype, value=value)
