"""What the Python package asks of the generator: one kernel of one row, as plain data."""

import platform
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from . import paths, toolchain
from .errors import GeneratorError, RowError
from .families import FAMILIES
from .families.family import Context
from .ir.folds import BUILT_IN
from .ir.model import Body, Kernel, Operand, Row, Table
from .language import names
from .language.exports import check_fold
from .language.fold_keys import read_fold
from .language.keys import Keys
from .language.syntax import room_to_recurse
from .output.descriptors import symbol
from .table import Source, read_source, table_of

__all__ = [
    "GeneratorError",
    "RowError",
    "describe",
    "fused_row",
    "loaded_rows",
    "name_problem",
    "table_text",
]

Description = dict[str, Any]
HACK_SIZES = tuple(2**k for k in range(1, 9))
"""All that a build can have. Only the matrix's own is compiled."""


def _parameter(operand: Operand) -> Description:
    flags = ("name", "elementwise", "gathered", "multiplied", "wraps", "searched", "indexed")
    return {key: getattr(operand, key) for key in flags} | {
        "role": operand.role.name,
        "type": operand.dtype.name,
        "key_type": (operand.key_type or operand.dtype).name,
        "update": operand.update.upper() or "NONE",
    }


def parameters(body: Body) -> list[Description]:
    return [_parameter(operand) for operand in body.operands]


def _kernel_for(row: Row, body: Body, variant: str) -> Kernel:
    kernels = [kernel for kernel in row.kernels if kernel.body is body]
    for kernel in kernels:
        if kernel.variant in (variant, "", "any_layout"):
            return kernel
    raise GeneratorError(f"{row.name} has no kernel for a matrix that is stored as {variant}")


@room_to_recurse()
def describe(row: Row, body: Body, variant: str, isa: str | None) -> Description:
    """For the CPU's `isa`, or with None for a GPU. `variant` is the layout of the row's matrix."""
    from .output import emit  # Jinja takes longer to import than a cached kernel to load.

    kernel = _kernel_for(row, body, variant)
    alone = replace(row, bodies=(body,), kernels=(kernel,))
    table = Table("Python", "python", (alone,))
    for_gpu, for_cpu = emit.row_files(table, alone).values()
    x86 = platform.machine() == "x86_64"
    return {
        "row": row.name,
        "kernel": kernel.name,
        "skeleton": kernel.skeleton,
        "size": kernel.size,
        "parameters": parameters(body),
        "fields": [term.dtype.name for term in body.terms],
        "ordered": body.is_ordered,
        "source": (for_cpu if isa else for_gpu)(),
        "symbol": isa and f"{symbol(table, kernel.name)}_{isa}",
        "flags": isa and [f"-I{paths.SOURCES}", *toolchain.cpu_flags(isa, x86=x86)],
    }


def name_problem(name: str) -> str | None:
    return names.problem(name, names.VALUES | names.GENERATED | {"count", "n"})


def _check_sums(body: Body) -> None:
    for total in body.totals:
        dtype = total.terms[0].dtype
        is_narrow = dtype.is_integer and dtype.size < 8
        is_cast = total.arguments[0].kind.name == "CAST"
        if total.fold.domain and total.fold.name in ("sum", "prod") and is_narrow and not is_cast:
            raise RowError(
                "sum",
                f"NumPy would take this {total.fold.name} of {dtype.name} in 64 bits; say which "
                f"you want, as in {total.fold.name}(np.int64(x))",
            )


@room_to_recurse()
def fused_row(
    section: str,
    name: str,
    keys: dict[str, object],
    folds: Mapping[str, dict[str, object]],
    numbers: Mapping[str, type],
) -> Row:
    known = dict(BUILT_IN)
    for fold, definition in folds.items():
        known[fold] = read_fold(fold, Keys(definition))
        check_fold(known[fold])
    name = "fused" if names.function_problem(name, names.TABLE_SCOPE) else name
    row = FAMILIES[section].row(name, Keys(keys), Context(HACK_SIZES, known, numbers))
    _check_sums(row.bodies[0])
    return row


def table_text(path: Path) -> str:
    return read_source(path).text


def loaded_rows(path: Path, text: str) -> tuple[Row, ...]:
    return tuple(row for row in table_of(Source(path, text), HACK_SIZES).rows if row.bodies)
