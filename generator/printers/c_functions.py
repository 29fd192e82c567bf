"""A table's rows as C functions: one for each kernel's types. See src/include/kiln/kiln.h."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..ir.model import Operand, Role, Table, joined

_SCALARS = {"bool": "uint8_t", "half": "uint16_t"}
"""By the kind of a type that C lacks."""


@dataclass(frozen=True)
class CFunction:
    name: str
    parameters: list[str]
    arguments: list[str]
    """Each as a kiln_array."""
    kernel: int


def _passed(operand: Operand) -> tuple[str, str]:
    """Its parameter, and that as an array. The underscore keeps a name apart from C's own."""
    name, t = f"{operand.name}_", operand.dtype
    if operand.role is Role.MATRIX:
        return f"const kiln_matrix* {name}", f"kiln_matrix_argument({name})"
    if operand.role is Role.TABLE:
        constant = "" if operand.update else "const "
        return f"{constant}kiln_hash_map* {name}", f"kiln_hash_map_argument({name})"
    if operand.role in (Role.SCALAR, Role.LENGTH, Role.WIDTH):
        c_type = _SCALARS.get(t.kind, t.cpp.removeprefix("std::"))
        return f"{c_type} {name}", f"{{&{name}, 1, KILN_{t.name.upper()}, KILN_CPU}}"
    return f"kiln_array {name} /* {t.name} {operand.role} */", name


def c_functions(table: Table) -> Iterator[CFunction]:
    numbers = {kernel.name: number for number, kernel in enumerate(table.kernels)}
    for row in table.rows:
        for body in row.bodies:
            passed = [_passed(operand) for operand in body.operands]
            yield CFunction(
                joined(table.namespace, row.name, body.label),
                ["kiln_queue* queue", *(parameter for parameter, _ in passed)],
                [argument for _, argument in passed],
                next(numbers[kernel.name] for kernel in row.kernels if kernel.body is body),
            )
