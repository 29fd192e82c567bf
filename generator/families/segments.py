"""Rows whose folds start anew in each segment: see src/families/segments/row.hpp."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..errors import RowError
from ..ir.dtypes import I64
from ..ir.model import Body, Entry, Kernel, Operand, Role, Struct
from ..ir.tree import Kind, Node, Total, has, walk
from ..language.keys import Keys
from ..language.lowering import Lowering
from ..printers.printer import KernelPrinter, block
from ..printers.reference import expectations, folding, stored, total_name
from ..printers.structs import fold_struct, given_names, operands_of, tuple_of
from .family import Context, ExpressionFamily

MOST_PHASES = 4
"""One less than the passes of a `GpuPlan`."""
MOST_WORDS = 24
"""What an element's cell in shared memory has room for."""


def phases(body: Body) -> list[list[Total]]:
    """The folds of each phase use only those of earlier ones."""
    number: dict[Node, int] = {}
    grouped: list[list[Total]] = [[]]
    for total in body.totals:
        phase = max((number[node] + 1 for node in walk(total.terms) if node in number), default=0)
        number |= dict.fromkeys(total.fields.values(), phase)
        grouped += [[]] if phase == len(grouped) else []
        grouped[phase].append(total)
    return grouped


def _scans(body: Body) -> bool:
    return any(total.is_running for total in body.totals)


def _locates(body: Body) -> bool:
    return has(body.roots, Kind.SEGMENT, Kind.PLACE)


def _parks(body: Body) -> bool:
    assert body.segments
    return body.segments.kind == "runs" and not body.stores and not _locates(body)


class Segments(ExpressionFamily):
    folder = "segments"

    def finish(self, row: Lowering) -> Body:
        assert row.scope.segments
        has_ends = any(o.role is Role.OUTPUT and not o.elementwise for o in row.operands)
        if row.scope.segments.kind == "runs" and has_ends:
            row.add("segments", Operand("count", Role.RESULT, I64))
        body = row.finish(self)
        if _scans(body) and any(value.is_final for value in (*body.stores.values(), *body.terms)):
            raise RowError("body", "a row that scans cannot use a finished reduction; use two rows")
        if len(phases(body)) > MOST_PHASES:
            raise RowError("body", f"reductions build on one another at most {MOST_PHASES} deep")
        read = [operand for operand in body.operands if operand.is_read]
        if max(len(read), len(body.stores) + len(body.terms)) > MOST_WORDS:
            limits = f"{MOST_WORDS} inputs, and as many outputs and fields of folds together"
            raise RowError(None, f"a row with segments has at most {limits}; split it")
        return body

    def skeleton(self, body: Body) -> str:
        assert body.segments
        return "widths" if body.segments.kind == "width" and not _scans(body) else "segments"

    def further_entries(self, body: Body, main: Entry) -> Iterator[Entry]:
        assert body.segments
        if self.skeleton(body) == "widths":
            for name in ("medium", "long", "split"):
                bounds, call = "tuning::widths_threads, 1", f"{name}_widths(launch, row);"
                yield Entry(bounds, main.parameters, call, f"_{name}")
        elif _parks(body):
            yield replace(main, call="store_parked_runs(launch, row);", suffix="_parked")
        elif body.segments.kind == "offsets":
            yield replace(main, call="find_first_segments(launch, row);", suffix="_firsts")
            if not body.stores:
                yield replace(main, call="join_stretches(launch, row);", suffix="_join")
            if not body.stores and not body.is_ordered:
                call = "segments_by_teams(launch, row);"
                yield Entry("tuning::teams_threads, 2", main.parameters, call, "_teams")

    def kernels(self, name: str, body: Body, keys: Keys, context: Context) -> Iterator[Kernel]:
        assert body.segments
        for kernel in super().kernels(name, body, keys, context):
            record = "runs" if body.segments.kind == "runs" else kernel.skeleton
            size = 1 + _parks(body) if record == "runs" else len(phases(body))
            yield replace(kernel, skeleton=record, size=size)

    def further_functions(self, body: Body) -> dict[str, list[Node]]:
        """The start of each one's head, and what it gives."""
        return {}

    def structs(self, body: Body) -> list[Struct]:
        assert body.segments
        name, operands, grouped = body.struct_name, operands_of(body), phases(body)
        # A scan's second total is the one before the element.
        fields = {
            field: f"get<{k}>(get<{1 if total.is_exclusive else phase}>(totals))"
            for phase, totals in enumerate(grouped)
            for k, (total, field) in enumerate((t, f) for t in totals for f in t.fields.values())
        }

        def function(
            head: str, given: Sequence[str], values: Sequence[Node]
        ) -> dict[str, list[str]]:
            printer = KernelPrinter(fields, given_names(body))
            lines = [*printer.declarations(values), f"return tuple({printer.listed(values)});"]
            listed = ", ".join(["Segment at", "const auto& totals", *given, *operands.shared])
            return {f"auto {head}{listed})": lines}

        reads = [operand for operand in body.operands if operand.is_read]
        keys = [k for k, operand in enumerate(reads) if operand.name == body.segments.by]
        further = [
            k for k, operand in enumerate(reads) if operand.name in body.segments.further_keys
        ]
        functions: dict[str, list[str]] = {}
        for phase, totals in enumerate(grouped):
            terms = [term for total in totals for term in total.terms]
            functions |= function(f"terms(Phase<{phase}>, i64 i, ", operands.inputs, terms)
        functions |= function("values(i64 i, ", operands.inputs, [*body.stores.values()])
        for head, values in self.further_functions(body).items():
            functions |= function(head, [], values)
        functions |= function("ends(", [operands.inputs[k] for k in keys], [*body.endings.values()])

        folds = [fold_struct(f"{name}Phase{k}", totals) for k, totals in enumerate(grouped)]
        whole = [fold_struct(f"{name}Fold", body.totals)] if len(folds) > 1 else []
        own = {"offsets": "Tuple<Offsets>", "runs": "Tuple<>"}.get(
            body.segments.kind, "Tuple<Width>"
        )
        members = [
            f"using Own = {own};",
            f"using Fold = {(whole + folds)[0].head};",
            f"using Phases = {tuple_of(f'FoldOf<{fold.head}>' for fold in folds)};",
            f"static constexpr bool locates = {str(_locates(body)).lower()};",
            *(f"static constexpr int key = {k};" for k in keys),
            *(f"using Keys = Indices<{', '.join(map(str, [k, *further]))}>;" for k in keys),
            *self.members(body),
        ]
        return [
            *folds,
            *whole,
            Struct(f"{name} : Expression", operands.members + members, functions),
        ]

    def reference(self, body: Body) -> list[str]:
        assert body.segments
        lines = []
        for total in body.totals:
            name, call = total_name(body, total), "prefixes" if total.is_running else "reduce"
            lines += folding(body, total)
            lines.append(f"const auto {name} = judge.{call}(segment, {name}_fold, {name}_terms);")
        lines += stored(body, "segment, ") + expectations(body, body.endings, "segment.number")
        by = ", ".join(f"&{name}_" for name in (body.segments.by, *body.segments.further_keys))
        head = f"const Value count = judge.segments({{{by}}}, [&](Segment segment) {{"
        counted = ["count_.expect(0, count);"] if body.having(Role.RESULT) else []
        return block(head, lines, "});") + counted


SEGMENTS = Segments()
