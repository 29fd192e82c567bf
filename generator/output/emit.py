"""Names every generated file, prepares its data, and renders it."""

import hashlib
import re
import uuid
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import jinja2

from ..families.family import Shorthand
from ..families.scan import initial_operands, initial_type
from ..ir.dtypes import ALL_TYPES
from ..ir.folds import BUILT_IN
from ..ir.model import Body, Role, Row, Struct, Table
from ..ir.operators import OPERATORS
from ..ir.tree import Total
from ..language.exports import folded_arguments
from ..paths import SOURCES, TEMPLATES, cuda_skeletons, interface_files
from ..printers.c_functions import c_functions
from ..printers.functions import Functions, Interface, interface
from ..printers.reference import reference
from ..printers.structs import body_structs, exported_struct
from . import descriptors
from .descriptors import symbol

Files = dict[str, Callable[[], str]]
"""File names, each with the function that renders it: listing them costs nothing."""


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES / "jinja"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def _render(template: str, **data: object) -> str:
    return _environment().get_template(template).render(template=template, **data)


@cache
def interface_version() -> int:
    """The library refuses a table whose version is not its own."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in interface_files()))
    return int(digest.hexdigest()[:7], 16)


def _interface(table: Table, row: Row, body: Body) -> Interface:
    assert isinstance(row.family, Shorthand)
    return interface(row, body, row.family.functions(Functions(table.namespace, row, body)))


def unit_name(table: Table, row: Row) -> str:
    """Joined by a dot, which no name holds, so that two tables cannot collide."""
    return f"{table.namespace}.{row.name}"


def _unit(template: str, side: str, table: Table, row: Row) -> str:
    folders = [body.family.folder for body in row.bodies] or [row.family.folder]
    headers = {f"{folder}/{side}" for folder in folders}
    if any(table.is_shared for body in row.bodies for table in body.having(Role.TABLE)):
        headers.add(f"hash/{side}/memory")
    return _render(
        template,
        table=table,
        row=row,
        headers=sorted(headers),
        structs=[struct for body in row.bodies for struct in body_structs(body)],
        prefix=symbol(table, ""),
    )


def row_files(table: Table, row: Row) -> Files:
    return {
        f"{unit_name(table, row)}.cu": partial(_unit, "row.cu.j2", "cuda", table, row),
        f"{unit_name(table, row)}.cpu.cpp": partial(_unit, "row.cpp.j2", "cpu", table, row),
    }


def _exported(name: str, total: Total) -> Struct:
    return exported_struct(name, total, initial_type(initial_operands(total)))


def _folds(table: Table) -> str:
    structs = [_exported(f"Fold{k}", total) for k, total in enumerate(table.exports)]
    return _render("folds.cpp.j2", table=table, structs=structs, prefix=symbol(table, ""))


def _registry(table: Table) -> str:
    folds = [
        descriptors.fold(total, _render("structs.j2", structs=[_exported("ChainFold", total)]))
        for total in table.exports
    ]
    return _render(
        "registry.cpp.j2",
        table=table,
        version=interface_version(),
        kernels=[descriptors.kernel(row, kernel) for row in table.rows for kernel in row.kernels],
        folds=folds,
        prefix=symbol(table, ""),
    )


def _header(table: Table) -> str:
    return _render(
        "patterns.hpp.j2",
        table=table,
        declarations=[line for row in table.rows for line in row.family.declarations(row)],
        interfaces=[_interface(table, r, body) for r in table.rows for body in r.bodies],
        folds=[(k, total) for k, total in enumerate(table.exports) if not total.fold.domain],
    )


def _cases(table: Table) -> str:
    cases = {
        next(kernel.name for kernel in row.kernels if kernel.body is body): reference(body)
        for row in table.rows
        for body in row.bodies
    }
    return _render("cases.cpp.j2", table=table, cases=cases)


def _families() -> str:
    plans = (path.read_text("utf-8") for path in sorted(SOURCES.glob("families/*/plan.cpp")))
    names = re.findall(r"constinit const Family (\w+)_family", "".join(plans))
    return _render("families.cpp.j2", skeletons=names)


def _skeleton_texts() -> str:
    texts = {p.relative_to(SOURCES).as_posix(): p.read_text("utf-8") for p in cuda_skeletons()}
    digest = hashlib.sha256(repr(texts).encode()).hexdigest()
    return _render("skeleton_texts.cpp.j2", texts=texts, digest=digest)


def headers(tables: Sequence[Table]) -> Files:
    return {f"{table.namespace}_patterns.hpp": partial(_header, table) for table in tables}


def sources(tables: Sequence[Table]) -> Files:
    files: Files = {}
    for table in tables:
        files[f"{table.namespace}_registry.cpp"] = partial(_registry, table)
        if table.exports:
            files[f"{table.namespace}_folds.cpu.cpp"] = partial(_folds, table)
        for row in table.rows:
            files |= row_files(table, row)
    return files


def c_interface(tables: Sequence[Table]) -> Files:
    def rendered(template: str, table: Table) -> str:
        return _render(template, table=table, functions=list(c_functions(table)))

    return {
        f"{table.namespace}_{name}": partial(rendered, f"{name}.j2", table)
        for table in tables
        for name in ("patterns.h", "c_functions.cpp")
    }


def cases(tables: Sequence[Table]) -> Files:
    return {f"{table.namespace}_cases.cpp": partial(_cases, table) for table in tables}


def tests(tables: Sequence[Table]) -> Files:
    return {f"{t.namespace}_tests.cpp": partial(_render, "tests.cpp.j2", table=t) for t in tables}


def _lists() -> str:
    folds = [(fold, folded_arguments(fold)) for fold in BUILT_IN.values()]
    return _render(
        "lists.hpp.j2", types=ALL_TYPES.values(), operators=OPERATORS.values(), folds=folds
    )


def lists() -> Files:
    return {"lists.hpp": _lists}


def library_headers(tables: Sequence[Table]) -> Files:
    operators = partial(_render, "chain_operators.hpp.j2", operators=OPERATORS.values())
    public = [table for table in tables if not table.is_internal]
    return headers(public) | lists() | {"chain_operators.hpp": operators}


def library_sources(tables: Sequence[Table]) -> Files:
    public = [table for table in tables if not table.is_internal]
    built_in = partial(
        _render, "built_in_registries.cpp.j2", tables=public, version=interface_version()
    )
    return (
        sources(tables)
        | headers([table for table in tables if table.is_internal])
        | {
            "built_in_registries.cpp": built_in,
            "families.cpp": _families,
            "skeleton_texts.cpp": _skeleton_texts,
        }
    )


PARTS: dict[str, Callable[[Sequence[Table]], Files]] = {
    "headers": headers,
    "library-headers": library_headers,
    "library-sources": library_sources,
    "c": c_interface,
    "cases": cases,
    "tests": tests,
}


def write_files(files: Files, folder: Path) -> None:
    """Leave an unchanged file alone, so that nothing that depends on it is rebuilt."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, render in files.items():
        path, data = folder / name, render().encode()
        if not path.exists() or path.read_bytes() != data:
            partial_file = path.with_name(f".partial-{uuid.uuid4().hex}")
            partial_file.write_bytes(data)
            partial_file.replace(path)
