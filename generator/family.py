"""What the generator knows about a family. Each module of `families` fills in one of these."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .dtypes import ROW_TYPES
from .errors import RowError
from .folds import Fold
from .keys import Keys
from .model import Body, Entry, Kernel, Row
from .scope import Scope
from .tree import Node

if TYPE_CHECKING:
    from .functions import Function, Functions


@dataclass(frozen=True)
class Context:
    """What a row depends on beside its own keys."""

    hack_sizes: tuple[int, ...]
    folds: Mapping[str, Fold]


def joined(*parts: str) -> str:
    return "_".join(part for part in parts if part)


class Family(ABC):
    section: str
    """As in [map.NAME]."""
    folder: str
    """Under src/families."""
    takes_users_rows = False

    @abstractmethod
    def row(self, name: str, keys: Keys, context: Context) -> Row: ...

    def declarations(self, row: Row) -> list[str]:
        """What the table's header gets beside typed functions."""
        return []


class Shorthand(Family):
    """A family of rows with expressions, which the skeleton of another may run."""

    takes_users_rows = True

    @abstractmethod
    def lower(self, keys: Keys, scope: Scope) -> Body:
        """The row for the T of `scope`."""

    def functions(self, maker: "Functions") -> list["Function"]:
        return maker.general()

    def row(self, name: str, keys: Keys, context: Context) -> Row:
        bodies = tuple(self._bodies(keys, context))
        kernels = (k for b in bodies for k in b.family.kernels(name, b, keys, context))
        return Row(name, self, tuple(_comment(keys)), bodies, tuple(kernels))

    def _bodies(self, keys: Keys, context: Context) -> Iterator[Body]:
        for k, name in enumerate(keys.choices("types", "type", ROW_TYPES, ("f32", "f64"))):
            try:
                body = self.lower(keys, Scope(ROW_TYPES[name], folds=context.folds))
            except RowError as error:
                if k > 0:
                    error.args = (f"{error} (with T = {name})",)
                raise
            yield body
            if not body.suffix:
                return


class ExpressionFamily(Shorthand):
    """One with a skeleton of its own."""

    @abstractmethod
    def reference(self, body: Body) -> list[str]:
        """C++ statements that judge a run of the row: see harness/judge.hpp."""

    def members(self, body: Body) -> list[str]:
        """What its skeleton needs in the row's struct beside the lists and the statements."""
        return []

    def form(self, body: Body) -> tuple[str, list[Node]] | None:
        """The sink and the values of the chain that equals the row, if one can."""
        return None

    def kernels(self, name: str, body: Body, keys: Keys, context: Context) -> Iterator[Kernel]:
        skeleton, row = self.folder, f"Row<{struct_name(body)}>"
        call = f"{skeleton}(launch, row);"
        gpu = Entry(f"tuning::{skeleton}_threads", f"Launch launch, {row} row", call)
        cpu = f"{skeleton}(as<Launch>(job), unpack<{row}>(operands));"
        yield Kernel(joined(name, body.suffix), skeleton, body.suffix, (gpu,), (cpu,), body=body)


def struct_name(body: Body) -> str:
    return f"Body{body.suffix.upper()}"


def _comment(keys: Keys) -> Iterator[str]:
    for key in ("let", "keep", "expr", "op", "result", "kind", "body"):
        if key in keys.values:
            for line in str(keys.values[key]).strip().splitlines():
                printable = "".join(c if " " <= c <= "~" and c != "\\" else " " for c in line)
                code = printable.partition("#")[0].strip()
                yield code if key in ("let", "body") else f"{key}: {code}"
