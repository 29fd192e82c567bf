"""What the generator knows about a family. Each module of `families` fills in one of these."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from ..errors import RowError
from ..ir.dtypes import ALL_TYPES, DType
from ..ir.folds import Fold
from ..ir.model import Body, Entry, Kernel, Row, Struct, joined
from ..ir.tree import Node
from ..language.keys import Keys
from ..language.scope import Scope
from ..language.syntax import room_to_recurse
from ..printers.functions import Function, Functions


@dataclass(frozen=True)
class Context:
    """What a row depends on beside its own keys."""

    hack_sizes: tuple[int, ...]
    folds: Mapping[str, Fold]
    numbers: Mapping[str, type] = field(default_factory=dict)
    """As in `Scope`."""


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

    def functions(self, maker: Functions) -> list[Function]:
        return maker.general()

    @room_to_recurse()
    def row(self, name: str, keys: Keys, context: Context) -> Row:
        bodies = tuple(self._bodies(keys, context))
        kernels = (k for body in bodies for k in kernels_of(name, body, keys, context))
        return Row(name, self, tuple(_comment(keys)), bodies, tuple(kernels))

    def _bodies(self, keys: Keys, context: Context) -> Iterator[Body]:
        if "key_types" not in keys.values:
            yield from self._bodies_with(keys, context, None)
            return
        for position, name in enumerate(keys.choices("key_types", "type", ALL_TYPES, ("i64",))):
            for body in self._bodies_with(keys, context, ALL_TYPES[name]):
                yield replace(body, key_suffix=name if position > 0 else "")

    def _bodies_with(self, keys: Keys, context: Context, k: DType | None) -> Iterator[Body]:
        for position, name in enumerate(keys.choices("types", "type", ALL_TYPES, ("f32", "f64"))):
            try:
                body = self.lower(
                    keys, Scope(ALL_TYPES[name], folds=context.folds, k=k, numbers=context.numbers)
                )
            except RowError as error:
                if position > 0:
                    error.args = (f"{error} (with T = {name})",)
                raise
            yield body
            if not body.suffix:
                return


class ExpressionFamily(ABC):
    """One whose skeleton runs a row's expressions."""

    folder: str

    @abstractmethod
    def reference(self, body: Body) -> list[str]:
        """C++ statements that judge a run of the row: see harness/judge.hpp."""

    def members(self, body: Body) -> list[str]:
        """What its skeleton needs in the row's struct beside the lists and the statements."""
        return []

    def form(self, body: Body) -> tuple[str, list[Node]] | None:
        """The sink and the values of the chain that equals the row, if one can."""
        return None

    def skeleton(self, body: Body) -> str:
        return self.folder

    def bounds(self, body: Body) -> str:
        return f"tuning::{self.skeleton(body)}_threads"

    def staged(self, body: Body) -> str:
        """The sorted vector of which its skeleton keeps a part on the chip."""
        return ""

    def structs(self, body: Body) -> list[Struct] | None:
        """If its skeleton takes other functions than `element` and `finish`."""
        return None

    def further_entries(self, body: Body, main: Entry) -> Iterator[Entry]:
        """The GPU functions that only some calls need."""
        yield from ()

    def kernels(self, name: str, body: Body, keys: Keys, context: Context) -> Iterator[Kernel]:
        skeleton, row = self.skeleton(body), f"Row<{body.struct_name}>"
        call = f"{skeleton}(launch, row);"
        gpu = Entry(self.bounds(body), f"Launch launch, {row} row", call)
        cpu = f"{skeleton}(as<Launch>(job), unpack<{row}>(operands));"
        entries = (gpu, *self.further_entries(body, gpu))
        yield Kernel(joined(name, body.label), skeleton, body.suffix, entries, (cpu,), body=body)


def kernels_of(name: str, body: Body, keys: Keys, context: Context) -> Iterator[Kernel]:
    assert isinstance(body.family, ExpressionFamily)
    return body.family.kernels(name, body, keys, context)


def _comment(keys: Keys) -> Iterator[str]:
    for key in ("segments", "let", "keep", "expr", "op", "result", "kind", "body"):
        if key in keys.values:
            for line in str(keys.values[key]).strip().splitlines():
                printable = "".join(c if " " <= c <= "~" and c != "\\" else " " for c in line)
                code = printable.partition("#")[0].rstrip()
                yield code if key in ("let", "body") else f"{key}: {code}"
