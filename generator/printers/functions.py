"""The typed C++ functions of a row."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..ir.model import Body, Operand, Role, Row


@dataclass(frozen=True)
class Function:
    prefix: str
    declarator: str
    lines: list[str]


@dataclass(frozen=True)
class Interface:
    """What the header declares for one value of T."""

    result_struct: str
    result_fields: list[str]
    functions: list[Function]


def _parameter(operand: Operand, *, exact: bool) -> str:
    t = operand.dtype.cpp
    key = operand.key_type.cpp if operand.key_type else ""
    spelling = {
        Role.LENGTH: "std::size_t",
        Role.MATRIX: f"const ::kiln::SparseMatrix<{t}>&",
        Role.TABLE: f"{'' if operand.update else 'const '}::kiln::HashMap<{key}, {t}>&",
        Role.INPUT: f"::kiln::View<const {t}>",
        Role.INOUT: f"::kiln::View<{t}>",
        Role.SCALAR: f"::kiln::{'ExactScalar' if exact else 'Scalar'}<{t}>",
        Role.OUTPUT: f"::kiln::View<{t}>",
        Role.RESULT: f"::kiln::ScalarView<{t}>",
        Role.TARGET: f"::kiln::View<{t}>",
        Role.OFFSETS: "::kiln::detail::Offsets",
        Role.WIDTH: "std::int64_t",
    }
    return f"{spelling[operand.role]} {operand.name}"


def _returned(operand: Operand) -> str:
    t = operand.dtype.cpp
    return f"::kiln::DeviceVec<{t}>" if operand.role is Role.OUTPUT else t


def _is_deducible(row: Row) -> bool:
    """Whether the vectors, matrix or table that a call reads tell the row's types apart."""
    containers = (Role.MATRIX, Role.TABLE, Role.INPUT, Role.INOUT, Role.TARGET)
    signatures = {tuple((o.dtype, o.key_type) for o in b.having(*containers)) for b in row.bodies}
    return len(signatures) == len(row.bodies)


def result_struct(row: Row, body: Body) -> str:
    """The type that the short form returns, if it has several results."""
    words = "".join(word.capitalize() for word in row.name.split("_"))
    return f"{words}Result{body.label.upper()}" if len(_results(body)) > 1 else ""


def _results(body: Body) -> list[Operand]:
    return [operand for operand in body.having(Role.OUTPUT, Role.RESULT) if operand.value]


class Functions:
    """Makes the functions of one body."""

    def __init__(self, namespace: str, row: Row, body: Body) -> None:
        self.row, self.body = row, body
        self._exact = not _is_deducible(row)
        t = body.t.cpp
        self._template = f"template <::kiln::detail::Same<{t}> T = {t}>\n" if self._exact else ""
        name = next(kernel.name for kernel in row.kernels if kernel.body is body)
        self._kernel = f"::{namespace}::kernel(::{namespace}::KernelId::{name})"

    def function(
        self,
        returns: str,
        operands: list[Operand],
        lines: list[str],
        *,
        queued: bool = False,
    ) -> Function:
        parameters = [_parameter(operand, exact=self._exact) for operand in operands]
        listed = ", ".join(["::kiln::Queue& queue", *parameters] if queued else parameters)
        prefix = "inline void" if returns == "void" else f"[[nodiscard]] inline {returns}"
        return Function(self._template + prefix, f"{self.row.name}({listed})", lines)

    def call(self, values: list[str]) -> str:
        return f"::kiln::detail::call({self._kernel}, {{{', '.join(values)}}})"

    def queued(self, operands: list[Operand], values: list[str]) -> Function:
        line = f"::kiln::detail::run(queue, {self._kernel}, {{{', '.join(values)}}});"
        return self.function("void", operands, [line], queued=True)

    def short(self, operands: list[Operand], values: list[str], results: list[Operand]) -> Function:
        if not results:
            return self.function("void", operands, [f"{self.call(values)};"])
        struct = result_struct(self.row, self.body)
        takes = ", ".join(f"results_.take<{_returned(o)}>({k})" for k, o in enumerate(results))
        lines = [
            f"auto results_ = {self.call(values)};",
            f"return {f'{{{takes}}}' if struct else takes};",
        ]
        return self.function(struct or _returned(results[0]), operands, lines)

    def general(self, *, with_optional: bool = True) -> list[Function]:
        """The queue form and the short form."""

        def parts(operands: Sequence[Operand]) -> tuple[list[Operand], list[str]]:
            named = [operand for operand in operands if with_optional or not operand.optional]
            absent = "::kiln::detail::Absent{{::kiln::Type::{}}}"
            return named, [
                o.name if o in named else absent.format(o.dtype.enumerator) for o in operands
            ]

        given = [o for o in self.body.operands if o.role not in (Role.OUTPUT, Role.RESULT)]
        return [
            self.queued(*parts(self.body.operands)),
            self.short(*parts(given), _results(self.body)),
        ]


def interface(row: Row, body: Body, functions: list[Function]) -> Interface:
    fields = [f"{_returned(o)} {o.field or o.name};" for o in _results(body)]
    return Interface(result_struct(row, body), fields, functions)
