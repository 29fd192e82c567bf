"""Reads a pattern table, and says where each mistake in it stands."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from . import names
from .errors import GeneratorError, RowError, unknown
from .keys import Keys
from .model import Row, Table
from .rows import FAMILIES, make_row

VERSION = 1
MAX_BYTES = 4 << 20
MAX_KERNELS = 10_000


@dataclass(frozen=True)
class Source:
    """The text of a table. tomllib keeps no positions, so lines are found again by their words."""

    path: Path
    text: str

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def error(self, line: int, message: str, row: str = "") -> GeneratorError:
        return GeneratorError(f"{self.path}:{line + 1}: {f'row {row}: ' if row else ''}{message}")

    def find(self, pattern: str, start: int = 0) -> int | None:
        expression = re.compile(pattern)
        return next(
            (k for k in range(start, len(self.lines)) if expression.match(self.lines[k])), None
        )

    def line_of(self, *path: str) -> int:
        """The line of a header such as [map.name], or else of the last word as a key."""
        words = [rf"""\s*["']?{re.escape(word)}["']?\s*""" for word in path]
        header = self.find(r"\s*\[+" + r"\.".join(words) + r"[\].]")
        return header if header is not None else self.find(rf"(.*\.)?{words[-1]}[=.]") or 0

    def row_error(self, family: str, name: str, error: RowError) -> GeneratorError:
        line = self.line_of(family, name)
        if error.key and (at := self.find(rf"""\s*["']?{re.escape(error.key)}\b""", line)):
            opens_block = self.lines[at].rstrip().endswith(('"""', "'''")) and error.key == "body"
            line = at + error.line_offset + opens_block
        return self.error(line, str(error), f"{family}.{name}")


def _read(path: Path) -> Source:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise GeneratorError(f"{path}: a table has at most {MAX_BYTES >> 20} MiB; split it")
        encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        return Source(path, data.decode(encoding).replace("\r\n", "\n"))
    except OSError as error:
        raise GeneratorError(f"{path}: cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise GeneratorError(f"{path}:{line}: not UTF-8; save the table as UTF-8") from None


def _parse(source: Source) -> dict[str, object]:
    try:
        return tomllib.loads(source.text)
    except RecursionError:
        raise source.error(0, "not valid TOML: nested too deeply") from None
    except ValueError as error:
        position = re.search(r" \(at line (\d+), column \d+\)", str(error))
        line = int(position[1]) - 1 if position else len(source.lines) - 1
        headers = re.findall(r"^\s*\[([\w.]+)\]", "\n".join(source.lines[: line + 1]), re.MULTILINE)
        cause = str(error)[: position.start()] if position else str(error)
        if "twice" in cause or "overwrite" in cause:
            cause = "a duplicate: this name is already defined above"
        raise source.error(
            line, f"not valid TOML: {cause}", headers[-1] if headers else ""
        ) from None


def _namespace(source: Source, document: dict[str, object]) -> str:
    version = document.get("version")
    if type(version) is not int or version != VERSION:
        advice = (
            "it needs a newer kiln"
            if type(version) is int and version > VERSION
            else "start it with that"
        )
        raise source.error(
            source.line_of("version"), f"the table is not 'version = {VERSION}'; {advice}"
        )
    namespace = document.get("namespace")
    if not isinstance(namespace, str):
        raise source.error(0, 'the table needs a namespace, as in namespace = "mine"')
    if message := names.problem(namespace, names.GLOBALS):
        raise source.error(source.line_of("namespace"), message)
    return namespace


def _entries(source: Source, document: dict[str, object]) -> Iterator[tuple[str, str, Keys]]:
    for family, rows in document.items():
        if family in ("version", "namespace"):
            continue
        if not isinstance(rows, dict):
            raise source.error(
                source.line_of(family), unknown("key", family, ("version", "namespace"))
            )
        for name, keys in rows.items():
            if family not in FAMILIES:
                raise source.row_error(
                    family, name, RowError(None, unknown("family", family, FAMILIES))
                )
            if not isinstance(keys, dict):
                raise source.error(
                    source.line_of(family), f"a row needs a name, as in [{family}.my_row]"
                )
            yield family, name, Keys(keys)


def _check_row_name(namespace: str, family: str, name: str, rows: dict[str, Row]) -> None:
    reserved = names.TABLE_SCOPE | (names.KILN_API if namespace == "kiln" else frozenset())
    if message := names.problem(name, reserved):
        raise RowError(None, message)
    if not name[0].islower():
        raise RowError(None, f"a row's name starts in lower case; try {name.lower()!r}")
    if name in rows:
        raise RowError(None, f"a duplicate: the name is taken by {rows[name].family}.{name}")
    if family in ("sort", "hash") and (
        namespace != "kiln" or any(r.family == family for r in rows.values())
    ):
        raise RowError(None, f"there is one {family} row, and it stands in kiln's own table")


def load_table(path: Path, hack_sizes: tuple[int, ...]) -> Table:
    source = _read(path)
    document = _parse(source)
    entries = list(_entries(source, document))
    namespace = _namespace(source, document)
    rows: dict[str, Row] = {}
    owners: dict[str, str] = {}
    for family, name, keys in entries:
        try:
            _check_row_name(namespace, family, name, rows)
            rows[name] = make_row(family, name, keys, hack_sizes)
            for kernel in rows[name].kernels:
                if owners.setdefault(kernel.name, name) != name:
                    raise RowError(
                        None, f"the row {owners[kernel.name]} also has a kernel {kernel.name}"
                    )
            if len(owners) > MAX_KERNELS:
                raise RowError(None, f"a table has at most {MAX_KERNELS} kernels; split it")
        except RowError as error:
            raise source.row_error(family, name, error) from None
    file_name = re.sub(r"[^A-Za-z0-9._ -]", "_", path.name)
    return Table(file_name, namespace, tuple(rows.values()))


def load_tables(paths: Sequence[Path], hack_sizes: tuple[int, ...]) -> list[Table]:
    tables: list[Table] = []
    for path in paths:
        table = load_table(path, hack_sizes)
        if any(other.namespace == table.namespace for other in tables):
            source = _read(path)
            message = f"another table has the namespace {table.namespace!r}; give this one its own"
            raise source.error(source.line_of("namespace"), message)
        tables.append(table)
    return tables
