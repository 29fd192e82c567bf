"""The typed C++ functions of a row."""

from dataclasses import dataclass

from .dtypes import DType, Number
from .model import Body, Operand, Role, Row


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


def _identity(dtype: DType, value: Number) -> str:
    if value in (0, 1):
        return f"{dtype.cpp}{{{int(value)}}}"
    return f"::kiln::detail::{'highest' if value > 0 else 'lowest'}<{dtype.cpp}>"


def _parameter(operand: Operand, *, exact: bool) -> str:
    t = operand.dtype.cpp
    key = operand.key_type.cpp if operand.key_type else ""
    spelling = {
        Role.LENGTH: "std::size_t",
        Role.MATRIX: f"const ::kiln::SparseMatrix<{t}>&",
        Role.TABLE: f"const ::kiln::HashMap<{key}, {t}>&",
        Role.INPUT: f"::kiln::View<const {t}>",
        Role.INOUT: f"::kiln::View<{t}>",
        Role.SCALAR: f"::kiln::{'ExactScalar' if exact else 'Scalar'}<{t}>",
        Role.OUTPUT: f"::kiln::View<{t}>",
        Role.RESULT: f"::kiln::DeviceScalar<{t}>&",
    }
    return f"{spelling[operand.role]} {operand.name}"


def _returned(operand: Operand) -> str:
    t = operand.dtype.cpp
    return f"::kiln::DeviceVec<{t}>" if operand.role is Role.OUTPUT else t


def _is_deducible(row: Row) -> bool:
    """Whether the vectors, matrix or table that a call reads tell the row's types apart."""
    containers = (Role.MATRIX, Role.TABLE, Role.INPUT, Role.INOUT)
    signatures = {tuple((o.dtype, o.key_type) for o in b.having(*containers)) for b in row.bodies}
    return len(signatures) == len(row.bodies)


def _list(operands: list[Operand]) -> str:
    return "{" + ", ".join(operand.name for operand in operands) + "}"


class _Functions:
    def __init__(self, row: Row, body: Body) -> None:
        self.row, self.body = row, body
        self.exact = not _is_deducible(row)
        t = body.t.cpp
        self.template = f"template <::kiln::detail::Same<{t}> T = {t}>\n" if self.exact else ""
        self.kernel = f"kernel(KernelId::{next(k.name for k in row.kernels if k.body is body)})"
        self.given = [o for o in body.operands if o.role not in (Role.OUTPUT, Role.RESULT)]
        self.returned = (
            body.having(Role.OUTPUT) if body.keep else body.having(Role.OUTPUT, Role.RESULT)
        )
        words = "".join(word.capitalize() for word in row.name.split("_"))
        self.struct = f"{words}Result{body.suffix.upper()}" if len(self.returned) > 1 else ""

    def _parameters(self, operands: list[Operand]) -> str:
        return ", ".join(_parameter(operand, exact=self.exact) for operand in operands)

    def queued(self, operands: list[Operand], values: str) -> Function:
        declarator = f"{self.row.name}(::kiln::Queue& queue, {self._parameters(operands)})"
        call = f"::kiln::detail::run(queue, {self.kernel}, {values});"
        return Function(f"{self.template}inline void", declarator, [call])

    def short(self, operands: list[Operand], values: str, returned: list[Operand]) -> Function:
        declarator = f"{self.row.name}({self._parameters(operands)})"
        call = f"::kiln::detail::call({self.kernel}, {values})"
        if not returned:
            return Function(f"{self.template}inline void", declarator, [f"{call};"])
        takes = [f"results_.take<{_returned(o)}>({k})" for k, o in enumerate(returned)]
        result = f"{{{', '.join(takes)}}}" if self.struct else takes[0]
        prefix = f"{self.template}[[nodiscard]] inline {self.struct or _returned(returned[0])}"
        return Function(prefix, declarator, [f"auto results_ = {call};", f"return {result};"])

    def general(self) -> list[Function]:
        everything = list(self.body.operands)
        functions = [
            self.queued(everything, _list(everything)),
            self.short(self.given, _list(self.given), self.returned),
        ]
        if self.body.scan:
            *rest, init, out = everything
            start = _identity(init.dtype, self.body.scan.fold.identity(init.dtype))
            values = ", ".join(
                [*(o.name for o in rest), f"::kiln::Scalar<{init.dtype.cpp}>({start})"]
            )
            functions.append(self.queued([*rest, out], f"{{{values}, out}}"))
            functions.append(self.short(rest, f"{{{values}}}", self.returned))
        return functions

    def spmv(self) -> list[Function]:
        a, x, y, alpha, beta = self.body.operands
        t = self.body.t.cpp
        plain = f"{{A, x, y, ::kiln::Scalar<{t}>(1), ::kiln::Scalar<{t}>(0)}}"
        allocating = Function(
            f"[[nodiscard]] inline ::kiln::DeviceVec<{t}>",
            f"{self.row.name}({self._parameters([a, x])})",
            [
                f"auto y = ::kiln::DeviceVec<{t}>::uninitialized(A.rows(), A.device());",
                f"::kiln::detail::call({self.kernel}, {plain});",
                "return y;",
            ],
        )
        scaled = _list([a, x, y, alpha, beta])
        return [
            self.queued([a, x, y], plain),
            self.queued([a, x, alpha, beta, y], scaled),
            allocating,
            self.short([a, x, alpha, beta, y], scaled, []),
        ]


def interface(row: Row, body: Body) -> Interface:
    maker = _Functions(row, body)
    fields = [f"{_returned(operand)} {operand.name};" for operand in maker.returned]
    return Interface(
        maker.struct, fields, maker.spmv() if row.family == "spmv" else maker.general()
    )
