"""Reads a pattern table, and says where each mistake in it stands."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .errors import GeneratorError, RowError, unknown
from .families import FAMILIES
from .families.family import Context
from .ir.folds import BUILT_IN, Fold
from .ir.model import Row, Table
from .ir.tree import Total
from .language import names
from .language.exports import built_in_exports, check_fold, users_exports
from .language.fold_keys import read_fold
from .language.keys import Keys
from .language.syntax import room_to_recurse
from .printers.functions import result_struct

OWN_TABLES = ("kiln", "kiln_internal")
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
        subject = f"{row}: " if row.startswith("fold.") else f"row {row}: " if row else ""
        return GeneratorError(f"{self.path}:{line + 1}: {subject}{message}")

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
            opens_block = self.lines[at].rstrip().endswith(('"""', "'''")) and error.key in (
                "body",
                "let",
            )
            line = at + error.line_offset + opens_block
        return self.error(line, str(error), f"{family}.{name}")


def read_source(path: Path) -> Source:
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
    if message := names.namespace_problem(namespace):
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
            if family not in (*FAMILIES, "fold"):
                raise source.row_error(
                    family, name, RowError(None, unknown("family", family, (*FAMILIES, "fold")))
                )
            if not isinstance(keys, dict):
                raise source.error(
                    source.line_of(family), f"a row needs a name, as in [{family}.my_row]"
                )
            yield family, name, Keys(keys)


class _Rows:
    """The rows of a table so far, and the names that they bring to its namespace."""

    def __init__(self, namespace: str, context: Context, *, has_folds: bool) -> None:
        self.rows: dict[str, Row] = {}
        self._namespace, self._context = namespace, context
        self._reserved = names.TABLE_SCOPE | (names.KILN_API if namespace == "kiln" else set())
        self._reserved |= {"folds"} if has_folds else set()
        self._kernels: dict[str, str] = {}
        self._structs: dict[str, str] = {}

    def add(self, section: str, name: str, keys: Keys) -> None:
        family = FAMILIES[section]
        if message := names.function_problem(name, self._reserved):
            raise RowError(None, message)
        if other := self.rows.get(name):
            raise RowError(None, f"a duplicate: the name is taken by {other.family.section}.{name}")
        is_second = any(row.family is family for row in self.rows.values())
        if not family.takes_users_rows and (self._namespace not in OWN_TABLES or is_second):
            raise RowError(None, f"there is one {section} row, and it stands in kiln's own table")
        row = self.rows[name] = family.row(name, keys, self._context)
        for kernel in row.kernels:
            self._claim(self._kernels, "kernel", kernel.name, name)
        for struct in filter(None, (result_struct(row, body) for body in row.bodies)):
            self._claim(self._structs, "result struct", struct, name)
        if len(self._kernels) > MAX_KERNELS:
            raise RowError(None, f"a table has at most {MAX_KERNELS} kernels; split it")

    @staticmethod
    def _claim(owners: dict[str, str], what: str, name: str, row: str) -> None:
        if owners.setdefault(name, row) != row:
            raise RowError(None, f"the row {owners[name]} also has a {what} {name}; rename one")


def _exports(namespace: str, folds: Sequence[Fold], rows: Sequence[Row]) -> Iterator[Total]:
    if namespace == "kiln":
        yield from built_in_exports()
    totals = [total for row in rows for body in row.bodies for total in body.totals]
    for fold in folds:
        yield from users_exports(fold, (total.t for total in totals if total.fold is fold))


def load_table(path: Path, hack_sizes: tuple[int, ...]) -> Table:
    return table_of(read_source(path), hack_sizes)


@room_to_recurse()
def table_of(source: Source, hack_sizes: tuple[int, ...]) -> Table:
    document = _parse(source)
    entries = sorted(_entries(source, document), key=lambda entry: entry[0] != "fold")
    namespace = _namespace(source, document)
    folds = dict(BUILT_IN)
    rows = _Rows(namespace, Context(hack_sizes, folds), has_folds="fold" in document)
    for section, name, keys in entries:
        try:
            if section == "fold":
                folds[name] = read_fold(name, keys)
                check_fold(folds[name])
            else:
                rows.add(section, name, keys)
        except RowError as error:
            raise source.row_error(section, name, error) from None
    file_name = re.sub(r"[^A-Za-z0-9._ -]", "_", source.path.name)
    listed = tuple(rows.rows.values())
    exports = _exports(namespace, [fold for fold in folds.values() if not fold.domain], listed)
    return Table(file_name, namespace, listed, tuple(exports))


def load_tables(paths: Sequence[Path], hack_sizes: tuple[int, ...]) -> list[Table]:
    tables: list[Table] = []
    for path in paths:
        table = load_table(path, hack_sizes)
        if any(other.namespace == table.namespace for other in tables):
            source = read_source(path)
            message = f"another table has the namespace {table.namespace!r}; give this one its own"
            raise source.error(source.line_of("namespace"), message)
        tables.append(table)
    return tables
