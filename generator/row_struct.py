"""The C++ text of a row's struct, which both back ends instantiate their skeletons with."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from .dtypes import BOOL, F32, I32, DType, Number
from .model import Body, Operand, Role
from .rows import DEFAULT_HASH, HASHES, PROBINGS
from .tree import Kind, Node, walk


def literal(dtype: DType, value: Number) -> str:
    if dtype is BOOL:
        return "true" if value else "false"
    if dtype.is_integer:
        if dtype.kind == "signed" and value == dtype.lowest:
            return f"op::lowest<{dtype.name}>()"
        suffix = "U" if dtype.kind == "unsigned" else ""
        return str(value) if dtype is I32 else f"{dtype.name}({value}{suffix})"
    if math.isnan(value):
        return f"op::quiet_nan<{dtype.name}>()"
    if math.isinf(value):
        return f"op::{'highest' if value > 0 else 'lowest'}<{dtype.name}>()"
    if dtype is not F32:
        return repr(value)
    shortest = next(v for d in range(1, 10) if F32.fit(v := float(f"{value:.{d}g}")) == value)
    return f"{shortest!r}f"


class Writer:
    """Writes statements for trees. A local gets a trailing underscore, which no table name has."""

    def __init__(self, body: Body) -> None:
        self._body = body
        self._operands = {operand.name: operand for operand in body.operands}
        self._locals: dict[Node, str] = {}

    def declarations(self, roots: Iterable[Node]) -> list[str]:
        lines = []
        for node in walk(roots, into_totals=False):
            if node.kind is Kind.LOCAL:
                earlier = sum(other.name == node.name for other in self._locals)
                name = f"{node.name}_{earlier + 1}_" if earlier else f"{node.name}_"
                while name in self._locals.values():
                    name = f"re{name}"
                lines.append(f"const {node.dtype.name} {name} = {self.text(node.args[0])};")
                self._locals[node] = name
        return lines

    def text(self, node: Node) -> str:
        if (symbol := self._infix(node)) and len(node.args) == 2:
            return f"{self._operand(node.args[0])} {symbol} {self._operand(node.args[1])}"
        if node.kind is Kind.WHERE:  # Not a function: the other branch must not be read.
            return "{} ? {} : {}".format(*map(self._operand, node.args))
        return self._primary(node)

    def _operand(self, node: Node) -> str:
        compound = node.kind is Kind.WHERE or (self._infix(node) and len(node.args) == 2)
        return f"({self.text(node)})" if compound else self.text(node)

    @staticmethod
    def _infix(node: Node) -> str | None:
        """The C++ operator, where it means what the table's does."""
        symbol = node.operator.symbol if node.operator else None
        return symbol if symbol != "%" and node.args and node.args[0].dtype.is_float else None

    def _primary(self, node: Node) -> str:
        if node.kind is Kind.LOCAL:
            return self._locals[node]
        if node.kind is Kind.TOTAL:
            return f"totals.{node.name}"
        args = ", ".join(map(self.text, node.args))
        in_place = f"{pointer(self._operands[node.name])}[i]" if node.kind is Kind.ELEMENT else ""
        spellings = {
            Kind.INDEX: "i",
            Kind.ELEMENT: in_place if self._body.matrix else f"in.{node.name}",
            Kind.SCALAR: f"arg.{node.name}.value",
            Kind.GATHER: f"arg.{node.name}[{args}]",
            Kind.PRODUCT: "in.product",
            Kind.GET: f"arg.{node.name}.get({args})",
            Kind.CONTAINS: f"arg.{node.name}.contains({args})",
            Kind.CAST: f"op::cast<{node.dtype.name}>({args})",
        }
        if node.operator:
            return f"op::{node.operator.name}({args})"
        return spellings.get(node.kind) or literal(node.dtype, node.value)


def pointer(operand: Operand) -> str:
    return f"arg.{operand.name}.data" if operand.gathered else f"arg.{operand.name}"


def _operand_type(operand: Operand) -> str:
    name = operand.dtype.name
    if operand.role is Role.MATRIX:
        return "Matrix"
    if operand.key_type:
        probing, hashing, bucket = DEFAULT_HASH
        variant = f"{PROBINGS[probing]}, {HASHES[hashing]}, {bucket}"
        return f"Lookup<{operand.key_type.name}, {name}, {variant}, Atomics>"
    if operand.role is Role.SCALAR:
        return f"Scalar<{name}>"
    if operand.role is Role.INPUT:
        return f"Gathered<{name}>" if operand.gathered else f"const {name}*"
    return f"{name}*"


def out_fields(body: Body) -> list[tuple[DType, str]]:
    return [(o.dtype, o.name) for o in body.stores] + [(t.dtype, t.name) for t in body.totals]


def struct_size(dtypes: Iterable[DType]) -> int:
    size, alignment = 0, 1
    for dtype in dtypes:
        size = -(-size // dtype.size) * dtype.size + dtype.size
        alignment = max(alignment, dtype.size)
    return max(-(-size // alignment) * alignment, 1)


def _element(body: Body) -> list[str]:
    writer = Writer(body)
    values = [(o.name, o.value) for o in body.stores if o.value]
    values += [(total.name, total.args[0]) for total in body.totals]
    lines = writer.declarations(value for _, value in values)
    keep = writer.text(body.keep) if body.keep else "true"
    if body.keep and any(node.kind is Kind.GATHER for node in walk(v for _, v in values)):
        lines.append(f"if (!({keep})) return false;")
        keep = "true"
    lines += [f"out.{name} = {writer.text(value)};" for name, value in values]
    return [*lines, f"return {keep};"]


def _finish(body: Body) -> list[str]:
    writer = Writer(body)
    values = [(o.name, o.value) for o in body.results if o.value]
    lines = writer.declarations(value for _, value in values)
    return lines + [f"*arg.{name} = {writer.text(value)};" for name, value in values]


def _constants(body: Body) -> list[str]:
    if matrix := body.matrix:
        vector = next(operand for operand in body.operands if operand.multiplied)
        return [
            f"using T = {matrix.dtype.name};",
            f"KILN_FN const Matrix& matrix() const {{ return arg.{matrix.name}; }}",
            f"KILN_FN const T* multiplied() const {{ return {pointer(vector)}; }}",
        ]
    lines = [f"static constexpr int widest = {body.widest}, loaded = {body.loaded};"]
    if body.scan:
        lines += [
            f"using Value = {body.stores[0].dtype.name};",
            f"using Op = {body.scan.fold.struct};",
            f"static constexpr bool inclusive = {literal(BOOL, body.scan.inclusive)};",
        ]
    return lines


@dataclass(frozen=True)
class RowStruct:
    name: str
    operands: list[str]
    types: dict[str, list[str]]
    constants: list[str]
    methods: dict[str, list[str]]


def struct_name(body: Body) -> str:
    return "Row" + body.suffix.upper()


def row_struct(body: Body) -> RowStruct:
    reads = [] if body.matrix else [operand for operand in body.operands if operand.is_read]
    product = [f"{body.t.name} product;"] if body.matrix else []
    types = {
        "In": product + [f"{o.dtype.name} {o.name};" for o in reads],
        "Out": [f"{dtype.name} {name};" for dtype, name in out_fields(body)],
    }
    methods = {
        "KILN_FN bool element(i64 i, const In& in, Out& out) const": _element(body),
        "KILN_FN void resolve()": [f"arg.{o.name}.resolve();" for o in body.having(Role.SCALAR)],
        "KILN_FN void each_input(auto f) const": [
            f"f({pointer(o)}, &In::{o.name});" for o in reads
        ],
        "KILN_FN void each_output(auto f) const": [
            f"f(arg.{o.name}, &Out::{o.name});" for o in body.stores
        ],
    }
    if body.results:
        types["Totals"] = [f"{total.dtype.name} {total.name};" for total in body.totals]
        methods["static KILN_FN void each_total(auto f)"] = [
            f"f({t.fold.struct}{{}}, &Totals::{t.name}, &Out::{t.name});"
            for t in body.totals
            if t.fold
        ]
        methods["KILN_FN void finish(const Totals& totals) const"] = _finish(body)
    operands = [f"{_operand_type(o)} {o.name};" for o in body.operands if o.role is not Role.LENGTH]
    return RowStruct(struct_name(body), operands, types, _constants(body), methods)
