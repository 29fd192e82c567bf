"""Prints a body in the table's own language, so that a fused function can move to a C++ build."""

import json
from collections.abc import Mapping

from ..ir.model import Body, Role
from ..ir.operators import UNLISTED
from ..ir.tree import Kind, Node, walk
from .printer import Printer


class NotARowError(Exception):
    """The body does something that no table can say. The text completes "because"."""


class _TablePrinter(Printer):
    def __init__(self, body: Body, spellings: Mapping[str, str]) -> None:
        super().__init__({}, spellings.values())
        self._spellings, self._has_segments = spellings, bool(body.segments)
        totals = body.totals
        self._totals = {total.readings[""]: total for total in totals}

    def _fresh(self, word: str) -> str:
        return f"{word}_value" if word in self._spellings.values() else word

    def _declare(self, name: str, node: Node) -> list[str]:
        return [f"{name} = {self.text(node.args[0])}"]

    def _spell(self, node: Node) -> str:
        args, t = self.listed(node.args), node.dtype.name
        if total := self._totals.get(node):
            call = f"{'cum' * total.is_running}{total.fold.name}({self.listed(total.arguments)})"
            counts_in_row = total.fold.name.startswith("arg") and self._has_segments
            return f"({call} - min(i))" if counts_in_row else call
        if node.operator is UNLISTED["divide_without_branch"]:
            return f"divide({args})"
        if node.operator and node.operator.name in UNLISTED:
            raise NotARowError(f"a table has no {node.operator.name}")
        if node.operator:
            return f"{node.operator.name}({args})"
        if node.kind in (Kind.ELEMENT, Kind.SCALAR, Kind.WORD):
            return self._spellings[node.name]
        spelt = {
            Kind.LITERAL: str(bool(node.value)) if t == "bool" else f"{t}({node.value!r})",
            Kind.CAST: f"{t}({args})",
            Kind.VIEW: f"{args}.view({t})",
            Kind.WHERE: f"where({args})",
            Kind.INDEX: "i",
        }
        if node.kind not in spelt:
            raise NotARowError("it broadcasts an array, takes a view of one, or indexes one")
        return spelt[node.kind]

    def declared(self, body: Body, roots: list[Node]) -> list[str]:
        """Those of the folds' arguments come first, in the order of the folds."""
        return self.declarations([*(total.arguments[0] for total in body.totals), *roots])


def table_text(
    name: str, body: Body, spellings: Mapping[str, str], scalars: Mapping[str, str]
) -> str:
    """`spellings` has the text of each operand. `scalars` names the words that stay parameters."""
    if body.updates or body.family.folder not in ("map", "reduce", "segments", "select", "scan"):
        raise NotARowError("it scatters, searches, or works on strided views")
    printer, spelt = _TablePrinter(body, spellings), spellings.__getitem__
    written = {spelt(operand): value for operand, value in body.written.items()}
    lines = printer.declared(body, [*written.values(), *filter(None, [body.keep])])
    used = {node.name for node in walk(body.roots)}

    def declared(*roles: Role) -> dict[str, str]:
        operands = (o for o in body.having(*roles) if o.name in used and not o.optional)
        return {
            spelt(o.name): o.dtype.name
            for o in operands
            if o.role is not Role.WORD or o.name in scalars
        }

    inputs = declared(Role.INPUT)
    keys: dict[str, object] = {
        "segments": body.segments and body.segments.kind,
        "in": [f"{k}: {t}" for k, t in inputs.items() if k not in written],
        "inout": [f"{k}: {t}" for k, t in inputs.items() if k in written],
        "scalars": [f"{k}: {t}" for k, t in declared(Role.SCALAR, Role.WORD).items()],
        "types": ["f64"],
    }
    if body.keep:
        section = "select"
        keys |= {
            "let": lines,
            "keep": printer.text(body.keep),
            "expr": printer.listed(written.values()),
        }
    elif body.kind:
        section, (total,) = "scan", body.totals
        keys |= {
            "let": lines,
            "expr": printer.listed(total.arguments),
            "op": total.fold.name,
            "kind": body.kind,
        }
    else:
        section = "fused"
        lines += [f"{output} = {printer.text(value)}" for output, value in written.items()]
        keys |= {"out": [k for k in written if k not in inputs], "body": lines}

    def spelt_key(key: str, value: object) -> str:
        if key in ("let", "body"):
            return "\n".join([f'{key} = """', *lines, '"""'])
        return f"{key} = {json.dumps(value)}"

    return "\n".join([f"[{section}.{name}]", *(spelt_key(k, v) for k, v in keys.items() if v), ""])
