"""Names every generated file, prepares its data, and renders it."""

import hashlib
import math
import textwrap
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from pathlib import Path

import jinja2

from .dtypes import ALL_TYPES
from .forms import form
from .functions import interface
from .model import Kernel, Operand, Role, Row, Table
from .operators import OPERATORS
from .paths import SOURCES, TEMPLATES, cuda_skeletons
from .row_struct import out_fields, row_struct, struct_name, struct_size
from .samples import sample

ABI_VERSION = 1
"""Must equal kernel_abi_version in kiln/kernel.hpp; the library refuses any other table."""
ISAS = ("baseline", "avx2", "avx512")

Files = dict[str, Callable[[], str]]
"""File names, each with the function that renders it: listing them costs nothing."""


def _wrap(items: Iterable[str]) -> str:
    return "\n".join(textwrap.wrap(", ".join(items), 92, subsequent_indent=" " * 8))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES / "jinja"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["words"] = lambda words: _wrap(f"{word:#x}" for word in words)
    environment.filters["reals"] = lambda reals: _wrap(
        f"{real:.3g}" if math.isfinite(real) else "anything" for real in reals
    )
    return environment


def _render(template: str, **data: object) -> str:
    return _environment().get_template(template).render(template=template, **data)


def unit_name(table: Table, row: Row) -> str:
    """Joined by a dot, which no name holds, so that two tables cannot collide."""
    return f"{table.namespace}.{row.name}"


def symbol(table: Table, name: str) -> str:
    """The namespace's length keeps a_b::c apart from a::b_c."""
    return f"{table.namespace}{len(table.namespace)}_{name}"


def _instance(kernel: Kernel) -> str:
    if not kernel.body:
        return f"{kernel.skeleton}<{', '.join(kernel.arguments)}>"
    return f"{kernel.skeleton}<{kernel.size}>" if kernel.size else kernel.skeleton


def _launch_bounds(kernel: Kernel) -> str:
    if kernel.body and kernel.body.matrix:
        return "tuning::spmv_threads" + (
            "" if kernel.skeleton == "csr_lanes" else f", tuning::{kernel.skeleton}_blocks_per_sm"
        )
    return f"tuning::{kernel.skeleton}_threads"


def _unit(template: str, table: Table, row: Row, kernels: Sequence[Kernel]) -> str:
    folders = {"reduce": "map"} | dict.fromkeys(("csr_lanes", "csr_balanced", "hll"), "spmv")
    side = "cuda" if ".cu" in template else "cpu"
    headers = {f"{folders.get(k.skeleton, k.skeleton)}/{side}" for k in kernels}
    if any(body.having(Role.TABLE) for body in row.bodies):
        headers.add(f"hash/{side}/memory")
    entries = [
        {
            "name": kernel.name,
            "symbol": symbol(table, kernel.name),
            "instance": _instance(kernel),
            "arguments": ", ".join(kernel.arguments),
            "struct": struct_name(kernel.body) if kernel.body else "",
            "bounds": _launch_bounds(kernel),
        }
        for kernel in kernels
    ]
    structs = [row_struct(body) for body in row.bodies]
    return _render(
        template, table=table, row=row, headers=sorted(headers), structs=structs, entries=entries
    )


def row_files(table: Table, row: Row) -> Files:
    kind = "row" if row.bodies else row.family
    on_cpu = [kernel for kernel in row.kernels if kernel.runs_on_cpu]
    cpu_template = "row.cpp.j2" if row.bodies else "job.cpp.j2"
    return {
        f"{unit_name(table, row)}.cu": partial(_unit, f"{kind}.cu.j2", table, row, row.kernels),
        f"{unit_name(table, row)}.cpu.cpp": partial(_unit, cpu_template, table, row, on_cpu),
    }


def _parameter(operand: Operand) -> str:
    flags = (operand.elementwise, operand.gathered, operand.multiplied)
    key = f"Type::{(operand.key_type or operand.dtype).enumerator}"
    fields = [
        f'"{operand.name}"',
        f"Role::{operand.role}",
        f"Type::{operand.dtype.enumerator}",
        key,
    ]
    return ", ".join([*fields, *(str(flag).lower() for flag in flags)])


def _shape(kernel: Kernel) -> str:
    if not (body := kernel.body):
        return str(int(kernel.type_name[1:]) // 8)
    out = struct_size(dtype for dtype, _ in out_fields(body))
    totals = struct_size(total.dtype for total in body.totals) if body.results else 0
    return f"{body.widest}, {body.loaded}, {out}, {totals}"


def _descriptor(table: Table, row: Row, kernel: Kernel) -> dict[str, object]:
    siblings = (
        [other for other in row.kernels if other.body is kernel.body] if kernel.body else [kernel]
    )
    return {
        "kernel": kernel,
        "row": row,
        "image": symbol(table, row.name),
        "cpu": [f"{symbol(table, kernel.name)}_{isa}" for isa in ISAS if kernel.runs_on_cpu],
        "parameters": [_parameter(o) for o in kernel.body.operands] if kernel.body else [],
        "shape": _shape(kernel),
        "form": form(kernel.body) if kernel.body else "",
        "position": siblings.index(kernel),
        "siblings": len(siblings),
    }


def _registry(table: Table) -> str:
    kernels = [_descriptor(table, row, kernel) for row in table.rows for kernel in row.kernels]
    return _render(
        "registry.cpp.j2",
        table=table,
        abi_version=ABI_VERSION,
        kernels=kernels,
        images=[symbol(table, r.name) for r in table.rows],
    )


def _header(table: Table) -> str:
    interfaces = [interface(row, body) for row in table.rows for body in row.bodies]
    variants = dict.fromkeys(k.variant for k in table.kernels if k.skeleton == "hash")
    return _render(
        "patterns.hpp.j2", table=table, interfaces=interfaces, hash_variants=list(variants)
    )


def _cases(table: Table) -> str:
    cases = [
        {
            "name": next(kernel.name for kernel in row.kernels if kernel.body is body),
            "sample": sample(f"{row.name} {body.suffix}", body),
        }
        for row in table.rows
        for body in row.bodies
    ]
    return _render("cases.cpp.j2", table=table, cases=cases)


def _skeleton_texts() -> str:
    texts = {p.relative_to(SOURCES).as_posix(): p.read_text("utf-8") for p in cuda_skeletons()}
    digest = hashlib.sha256(repr(texts).encode()).hexdigest()
    return _render("skeleton_texts.cpp.j2", texts=texts, digest=digest)


def headers(tables: Sequence[Table]) -> Files:
    return {f"{table.namespace}_patterns.hpp": partial(_header, table) for table in tables}


def sources(tables: Sequence[Table]) -> Files:
    files: Files = {
        f"{table.namespace}_registry.cpp": partial(_registry, table) for table in tables
    }
    for table in tables:
        for row in table.rows:
            files |= row_files(table, row)
    return files


def cases(tables: Sequence[Table]) -> Files:
    return {f"{table.namespace}_cases.cpp": partial(_cases, table) for table in tables}


def tests(tables: Sequence[Table]) -> Files:
    return {f"{t.namespace}_tests.cpp": partial(_render, "tests.cpp.j2", table=t) for t in tables}


def lists() -> Files:
    data = {"types": ALL_TYPES.values(), "operators": OPERATORS.values()}
    return {"lists.hpp": partial(_render, "lists.hpp.j2", **data)}


def library_headers(tables: Sequence[Table]) -> Files:
    operators = list(OPERATORS.values())
    return (
        headers(tables)
        | lists()
        | {
            "chain_operators.hpp": partial(_render, "chain_operators.hpp.j2", operators=operators),
        }
    )


def library_sources(tables: Sequence[Table]) -> Files:
    return sources(tables) | {
        "built_in_registries.cpp": partial(_render, "built_in_registries.cpp.j2", tables=tables),
        "skeleton_texts.cpp": _skeleton_texts,
    }


PARTS: dict[str, Callable[[Sequence[Table]], Files]] = {
    "headers": headers,
    "library-headers": library_headers,
    "library-sources": library_sources,
    "cases": cases,
    "tests": tests,
}


def write_files(files: Files, folder: Path) -> None:
    """Leave an unchanged file alone, so that nothing that depends on it is rebuilt."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, render in files.items():
        path, data = folder / name, render().encode()
        if not path.exists() or path.read_bytes() != data:
            partial_file = path.with_name(f"{name}.partial")
            partial_file.write_bytes(data)
            partial_file.replace(path)
