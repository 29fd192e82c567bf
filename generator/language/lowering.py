"""What the families share in turning the keys of a row, for one value of T, into a `Body`."""

import re
from collections.abc import Container

from ..errors import RowError
from ..ir.bodies import KEY_OF, completed
from ..ir.dtypes import I64
from ..ir.model import Body, Operand, Role, Segments, Skeleton, Update
from ..ir.tree import Kind, Node, Total, walk
from . import names
from .expression import Builder
from .keys import Keys
from .row_builder import RowBuilder, walks_entries
from .scope import Scope
from .syntax import parse_expression
from .totals import apply_in_row, sole_reading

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

    def finish(self, family: Skeleton, keep: Node | None = None, kind: str = "") -> Body:
        scope = self.scope
        given = sum(operand.role not in (Role.OUTPUT, Role.RESULT) for operand in self.operands)
        numbers = scope.typed_numbers.items()
        self.operands[given:given] = [
            Operand(name, Role.SCALAR, node.dtype) for name, node in numbers
        ]
        body = Body(
            family,
            scope.t,
            scope.t.name if scope.uses_t else "",
            tuple(self.operands),
            tuple(scope.totals),
            keep,
            kind,
            tuple(self.updates),
            scope.segments,
            across=tuple(scope.across),
        )
        used = set(walk(body.roots))
        for node, line in self._named:
            if node not in used:
                raise RowError("let", f"{node.name!r} is never used", line)
        return completed(body)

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
        if runs := re.fullmatch(r"\s*runs\((\s*\w+\s*(?:,\s*\w+\s*)*)\)\s*", text):
            first, *further = dict.fromkeys(key.strip() for key in runs[1].split(","))
            for key in (first, *further):
                if key not in scope.gatherable or scope.gatherable[key].kind == "half":
                    raise RowError("segments", f"{key!r} must be a vector of numbers under 'in'")
            scope.segments = Segments("runs", first, further_keys=tuple(further))
        elif text in ("width", "offsets"):
            self.add("segments", Operand(text, Role(text), I64))
            scope.segments = Segments(text, text)
        elif text in ("columns", "tiles"):
            self.add("segments", Operand("width", Role.WIDTH, I64))
            scope.segments = Segments(text, "width")
        else:
            raise RowError(
                "segments", 'write segments = "width", "tiles", "columns", "offsets" or "runs(key)"'
            )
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
