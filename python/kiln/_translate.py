"""Turns a function's statements into a row's, with NumPy's meaning of axes and assignment."""

import ast
import copy
from collections.abc import Container
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NoReturn

from ._rows import Form, Width
from ._source import FOLDS, Source

TESTS = ("isnan", "isinf", "isfinite")


class Extent(Enum):
    """What NumPy's shape of a value would be."""

    NUMBER = auto()
    TOTAL = auto()
    ELEMENTS = auto()
    FLAT = auto()
    ROWS = auto()
    KEPT_ROWS = auto()


@dataclass
class Translation:
    lines: list[tuple[str, int]] = field(default_factory=list)
    """Each with its line in the function."""
    outputs: dict[str, Form] = field(default_factory=dict)
    written: set[str] = field(default_factory=set)
    width: Width | None = None
    keep: str = ""
    """If the function selects: its mask, with the text of each output in `columns`."""
    columns: dict[str, str] = field(default_factory=dict)


class Translator(ast.NodeTransformer):
    """Each of its visits leaves in `_extent` that of the expression."""

    def __init__(
        self,
        source: Source,
        arrays: Container[str],
        masks: set[str],
        folds: Container[str],
        *,
        has_segments: bool,
    ) -> None:
        self._source, self._arrays, self._masks, self._folds = source, arrays, masks, folds
        self._has_segments = has_segments
        self._extents = {
            name: Extent.ELEMENTS for name in source.signature.parameters if name in arrays
        }
        self._renamed: dict[str, str] = {}
        self._extent = Extent.NUMBER
        self._line = 1
        self._axes: set[int | None] = set()
        self._needs_totals = False
        self._result = Translation()

    def translate(self) -> Translation:
        for statement in copy.deepcopy(self._source.statements):
            if self._result.outputs:
                self._source.fail(statement.lineno, "nothing may follow the return")
            self._line = statement.lineno
            self._statement(statement)
        result = self._result
        if -1 in self._axes:
            result.width = Width.LAST_AXIS
        elif self._needs_totals and not self._has_segments:
            result.width = Width.ALL_ELEMENTS
        else:
            result.outputs = dict.fromkeys(result.outputs, Form.USUAL)
        return result

    def _fail(self, message: str) -> NoReturn:
        self._source.fail(self._line, message)

    def _emit(self, text: str) -> None:
        self._result.lines += [(line, self._line + k) for k, line in enumerate(text.split("\n"))]

    def _text(self, value: ast.expr) -> str:
        return ast.unparse(self.visit(value))

    def _statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Return(None) | ast.Pass():
                pass
            case ast.Return(ast.Tuple(values)):
                self._return(values)
            case ast.Return(value) if value:
                self._return([value])
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                ast.Name(name), _, ast.expr() as value
            ):
                self._bind(name, value)
            case ast.AugAssign(ast.Name(name) as target, operator, value):
                updated = ast.BinOp(target, operator, value)
                is_argument = name in self._arrays and name not in self._renamed
                (self._write if is_argument else self._bind)(name, updated)
            case ast.Assign([ast.Subscript(ast.Name(name), at)], value) if ast.unparse(at) in (
                ":",
                "...",
            ):
                self._write(name, value)
            case _:
                for node in ast.walk(statement):
                    match node:
                        case ast.Subscript(ast.Name(name), _, ast.Store()):
                            self._result.written.add(name)
                self._emit(ast.unparse(self.visit(statement)))

    def _bind(self, name: str, value: ast.expr) -> None:
        """As in Python, this leaves an argument's array alone."""
        is_mask, text = self._is_mask(value), self._text(value)
        self._masks = self._masks | {name} if is_mask else self._masks - {name}
        if name in self._source.signature.parameters:
            self._renamed[name] = f"{name}_rebound"
        self._extents[name] = self._extent
        self._emit(f"{self._renamed.get(name, name)} = {text}")

    def _write(self, name: str, value: ast.expr) -> None:
        if name not in self._arrays or name in self._renamed:
            self._fail(f"only an array that is an argument can be written in place, not {name!r}")
        self._result.written.add(name)
        self._emit(f"{name} = {self._text(value)}")

    def _is_mask(self, node: ast.expr) -> bool:
        match node:
            case ast.Name(name):
                return name in self._masks
            case ast.BinOp(inner, ast.BitAnd() | ast.BitOr() | ast.BitXor()) | ast.UnaryOp(
                ast.Invert(), inner
            ):
                return self._is_mask(inner)
            case ast.Call(ast.Name(name)):
                return name in TESTS
        return isinstance(node, ast.Compare)

    def _return(self, values: list[ast.expr]) -> None:
        forms = {
            Extent.ROWS: Form.ROWS,
            Extent.KEPT_ROWS: Form.KEPT_ROWS,
            Extent.FLAT: Form.FLAT,
            Extent.TOTAL: Form.SINGLE,
        }
        result, masks = self._result, set()
        for k, value in enumerate(values):
            name = f"result_{k}"
            if isinstance(value, ast.Subscript) and self._is_mask(value.slice):
                result.keep, result.columns[name] = self._text(value.slice), self._text(value.value)
                masks.add(result.keep)
            else:
                self._emit(f"{name} = {self._text(value)}")
                masks.add("")
            result.outputs[name] = forms.get(self._extent, Form.USUAL)
        if len(masks) > 1:
            self._fail("if one result is selected by a mask, all must be, and by the same one")

    def _joined(self, extents: set[Extent]) -> Extent:
        varied = extents - {Extent.NUMBER, Extent.TOTAL}
        self._needs_totals |= Extent.TOTAL in extents and bool(varied)
        if Extent.ROWS in varied and len(varied) > 1:
            self._fail(
                "NumPy would broadcast this reduction along another axis; give it keepdims=True"
            )
        order = (Extent.FLAT, Extent.ELEMENTS, Extent.KEPT_ROWS, Extent.ROWS, Extent.TOTAL)
        return next((extent for extent in order if extent in extents), Extent.NUMBER)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        """Names are changed in place, and no node is replaced."""
        extents = set()
        for child in ast.iter_child_nodes(node):
            self.visit(child)
            extents.add(self._extent)
        self._extent = self._joined(extents)
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        self._extent = (
            Extent.ELEMENTS if node.id == "i" else self._extents.get(node.id, Extent.NUMBER)
        )
        node.id = self._renamed.get(node.id, node.id)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = node.func.id if isinstance(node.func, ast.Name) else ""
        scans = name.startswith("cum")
        is_fold = name.removeprefix("cum") in FOLDS or name.removeprefix("cum") in self._folds
        if not is_fold or any(isinstance(arg, ast.GeneratorExp) for arg in node.args):
            self.generic_visit(node)
            self._extent = Extent.NUMBER if name == "len" else self._extent
            return node
        axis, keeps = self._options(node)
        self._axes.add(axis)
        if len(self._axes) > 1:
            self._fail("a function reduces either everything or along axis=-1; use two")
        if name in ("sum", "cumsum") and any(map(self._is_mask, node.args)):
            node.args = [ast.Call(ast.Name("i64", ast.Load()), node.args, [])]
        self.generic_visit(node)
        if self._extent in (Extent.ROWS, Extent.KEPT_ROWS):
            self._fail("a reduction cannot be reduced again; use two functions")
        self._needs_totals |= scans
        if axis is None:
            self._extent = Extent.FLAT if scans else Extent.TOTAL
        else:
            self._extent = Extent.ELEMENTS if scans else Extent.KEPT_ROWS if keeps else Extent.ROWS
            if name in ("argmin", "argmax"):  # NumPy counts from the row's start.
                node.args = [copy.copy(node), ast.parse("min(i)", mode="eval").body]
                node.func = ast.Name("subtract", ast.Load())
        return node

    def _options(self, node: ast.Call) -> tuple[int | None, bool]:
        """Takes them off the call."""
        options = {keyword.arg: ast.unparse(keyword.value) for keyword in node.keywords}
        axis, keeps = options.pop("axis", "None"), options.pop("keepdims", "False")
        if options or axis not in ("None", "-1") or keeps not in ("False", "True"):
            self._fail("a reduction takes axis=-1 and keepdims=True, and no other option")
        if (axis == "None" and keeps == "True") or (axis == "-1" and self._has_segments):
            self._fail("keepdims needs axis=-1, and that does not go with segments=")
        node.keywords = []
        return (-1 if axis == "-1" else None), keeps == "True"
