"""The parts of the reference that come from the pattern table and the headers."""

import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from generator.ir.model import Body, Operand, Role, Row
from generator.output import emit
from generator.paths import SOURCES, TEMPLATES
from generator.table import load_tables

INCLUDES = (SOURCES / "include/kiln", SOURCES / "mpi/include/kiln")
DOXYGEN = """
QUIET = YES
WARN_IF_UNDOCUMENTED = NO
GENERATE_HTML = NO
GENERATE_LATEX = NO
GENERATE_XML = YES
XML_PROGRAMLISTING = NO
AUTOLINK_SUPPORT = NO
EXTRACT_ALL = YES
EXCLUDE_SYMBOLS = KILN_* detail kiln::detail::* CUstream_st
MACRO_EXPANSION = YES
INCLUDE_PATH = .
PREDEFINED = KILN_API=
FILE_PATTERNS = *.hpp
"""
SECTIONS = (
    "briefdescription detaileddescription innernamespace innerclass enum typedef func "
    "public-type public-attrib public-func public-static-func"
)
ROLES = {
    Role.LENGTH: "the length",
    Role.MATRIX: "a sparse matrix",
    Role.TABLE: "a hash table",
    Role.INPUT: "a vector that is read",
    Role.INOUT: "a vector that is updated",
    Role.TARGET: "a vector that is updated",
    Role.SCALAR: "a scalar",
    Role.OUTPUT: "a vector that is written",
    Role.RESULT: "a scalar that is written",
    Role.OFFSETS: "where each segment starts",
    Role.WIDTH: "the length of each segment",
}


def read_headers(folder: Path) -> Path:
    """Runs Doxygen, and gives the folder of its XML."""
    emit.write_files(emit.library_headers([]), folder / "kiln")
    inputs = " ".join(f'"{path}"' for path in (*INCLUDES, "kiln/chain_operators.hpp"))
    settings = f"{DOXYGEN}INPUT = {inputs}\n"
    subprocess.run(["doxygen", "-"], input=settings, text=True, cwd=folder, check=True)
    return folder / "xml"


def _listed(names: Iterable[str]) -> str:
    return " ".join(f"`{name}`" for name in dict.fromkeys(names))


def _parameter(operand: Operand, position: int, bodies: tuple[Body, ...]) -> str:
    types = [body.operands[position].dtype for body in bodies]
    follows_t = len(bodies) > 1 and types == [body.t for body in bodies]
    shown = "`T`" if follows_t else _listed(dtype.name for dtype in types)
    role = ROLES[operand.role] + (", optional" if operand.optional else "")
    return f"| `{operand.name}` | {role.capitalize()} | {shown} |"


def _row(row: Row) -> str:
    lines = [f"## {row.name}", ""]
    lines += ["```text", *row.text, "```", ""] if row.text else []
    lines += [f"`T` is one of {_listed(body.t.name for body in row.bodies)}.", ""]
    lines += ["| Parameter | What it is | Type |", "|---|---|---|"]
    operands = enumerate(row.bodies[0].operands)
    return "\n".join([*lines, *(_parameter(one, k, row.bodies) for k, one in operands), ""])


def rows() -> str:
    (table,) = load_tables([TEMPLATES / "patterns.toml"], (32,))
    rows = sorted((row for row in table.rows if row.bodies), key=lambda row: row.name)
    return "\n" + "\n".join(map(_row, rows))


def headers(xml: Path) -> str:
    """A section for each header that declares something public."""
    public = [path for path in xml.glob("*kiln*.xml") if "detail" not in path.name]
    text = "".join(path.read_text("utf-8") for path in public if "_8h" not in path.name)
    names = sorted(set(re.findall(r'(?:body|decl)file="[^"]*?(\w+\.hpp)"', text)))
    return "".join(
        f"\n{name}\n{'-' * len(name)}\n\n.. doxygenfile:: {name}\n   :sections: {SECTIONS}\n"
        for name in names
    )
