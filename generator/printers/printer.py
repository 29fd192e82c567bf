"""Prints trees as straight-line C++ statements."""

import copy
import math
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Self

from ..ir.dtypes import BOOL, F32, I32, DType, Number
from ..ir.tree import Kind, Loop, Node, walk


class Printer(ABC):
    """A user's name gets a trailing underscore, which keeps it apart from all of C++'s."""

    def __init__(self, names: Mapping[Node, str], taken: Iterable[str] = ()) -> None:
        self._names = dict(names)
        self._taken = {f"{name}_" for name in taken}

    def declarations(self, roots: Iterable[Node]) -> list[str]:
        """Of the named values beneath these that are not declared yet."""
        lines = []
        for node in walk(roots, lambda node: () if node in self._names else node.args):
            if node.is_named and node not in self._names:
                name = self._fresh(node.name)
                lines += self._declare(name, node)
                self._names[node] = name
        return lines

    def text(self, node: Node) -> str:
        return self._names.get(node) or self._spell(node)

    def listed(self, nodes: Iterable[Node]) -> str:
        return ", ".join(map(self.text, nodes))

    def _fresh(self, word: str) -> str:
        name, count = f"{word}_", 1
        while name in self._taken:
            name, count = f"{word}_{count + 1}_", count + 1
        self._taken.add(name)
        return name

    def _inner(self) -> Self:
        """For a nested block, whose names end with it."""
        inner = copy.copy(self)
        inner._names, inner._taken = dict(self._names), set(self._taken)
        return inner

    @abstractmethod
    def _declare(self, name: str, node: Node) -> list[str]: ...

    @abstractmethod
    def _spell(self, node: Node) -> str: ...


def block(head: str, lines: Iterable[str], tail: str) -> list[str]:
    return [head, *(textwrap.indent(line, "  ") for line in lines), tail]


def literal(dtype: DType, value: Number) -> str:
    if dtype is BOOL:
        return "true" if value else "false"
    if dtype.is_integer:
        if dtype.kind == "signed" and value == dtype.lowest:
            return f"op::lowest<{dtype.name}>()"
        suffix = "U" if dtype.kind == "unsigned" else ""
        return str(value) if dtype is I32 else f"{dtype.name}({value}{suffix})"
    if math.isnan(value):
        return f"op::quiet_nan<{dtype.name}>()"
    if math.isinf(value):
        return f"op::{'highest' if value > 0 else 'lowest'}<{dtype.name}>()"
    if dtype is not F32:
        return repr(value)
    shortest = next(v for d in range(1, 10) if F32.fit(v := float(f"{value:.{d}g}")) == value)
    return f"{shortest!r}f"


def _infix(node: Node) -> str:
    """The C++ operator, where it means what the table's does."""
    symbol = node.operator.symbol if node.operator and len(node.args) == 2 else ""
    return symbol if symbol not in ("", "%") and node.args[0].dtype.is_float else ""


class KernelPrinter(Printer):
    """A `let` that gathers is computed once, without complaint, beside a flag that says whether it
    strayed out of range. The flag counts where the value is used."""

    _is_quiet = False

    def text(self, node: Node) -> str:
        text = super().text(node)
        if node.kind is Kind.LET and node.gathered and not self._is_quiet:
            return f"({node.gathered}_all.report({text}strayed), {text})"
        return text

    def _declare(self, name: str, node: Node) -> list[str]:
        """Not const: nvcc would try to fold each one along every path, in exponential time."""
        (value,) = node.args
        self._is_quiet = node.kind is Kind.LET
        lines = [f"{node.dtype.name} {name} = {self.text(value)};"]
        if self._is_quiet and node.gathered:
            lines.append(f"bool {name}strayed = {self._strayed(value)};")
        self._is_quiet = False
        return lines

    def _strayed(self, node: Node) -> str:
        if not node.gathered:
            return "false"
        if node.is_named:
            return f"{self.text(node)}strayed"
        surely = node.args[:1] if node.kind is Kind.WHERE else node.args
        causes = [self._strayed(argument) for argument in surely if argument.gathered]
        if node.kind is Kind.WHERE:
            branches = " : ".join(map(self._strayed, node.args[1:]))
            causes.append(f"({self._operand(node.args[0])} ? {branches})")
        if node.kind is Kind.GATHER:
            causes.append(f"{node.name}_all.lacks({self.listed(node.args)})")
        return " || ".join(causes)

    def _operand(self, node: Node) -> str:
        compound = node not in self._names and (node.kind is Kind.WHERE or _infix(node))
        return f"({self.text(node)})" if compound else self.text(node)

    def _loop(self, start: str, stop: str, loop: Loop) -> str:
        """A lambda that is called at once, so that it runs only where its value is needed."""
        total, j, end = loop.total, self._fresh(loop.counter.name), self._fresh("stop")
        held, term, folded = (
            [self._fresh(f"{side}_{field}") for field in total.fields]
            for side in ("held", "term", "folded")
        )
        self._names[loop.counter] = j
        for nodes, words in (
            (total.left, held),
            (total.right, term),
            (total.fields.values(), held),
        ):
            self._names |= dict(zip(nodes, words, strict=True))

        def declared(words: list[str], values: list[Node]) -> list[str]:
            pairs = zip(words, values, strict=True)
            return [f"{value.dtype.name} {word} = {self.text(value)};" for word, value in pairs]

        step = declared(term, total.terms) + self.declarations(total.combine)
        step += declared(folded, total.combine) + [
            f"{a} = {b};" for a, b in zip(held, folded, strict=True)
        ]
        walking = block(
            f"for (i64 {j} = {start}, {end} = {stop}; {j} < {end}; ++{j}) {{", step, "}"
        )
        lines = [*declared(held, total.identity), *walking, f"return {self.text(loop.reading)};"]
        return "\n".join(block("[&] {", lines, "}()"))

    def _spell(self, node: Node) -> str:
        if node.loop:
            return self._inner()._loop(self.text(node.args[0]), self.text(node.args[1]), node.loop)
        if symbol := _infix(node):
            return f" {symbol} ".join(map(self._operand, node.args))
        if node.kind is Kind.WHERE:  # Not a function: the other branch must not be read.
            return "{} ? {} : {}".format(*map(self._operand, node.args))
        if node.kind is Kind.LITERAL:
            return literal(node.dtype, node.value)
        name, args = node.name, self.listed(node.args)
        if node.operator:
            return f"op::{node.operator.name}({args})"
        return {
            Kind.INDEX: "i",
            Kind.ELEMENT: f"{name}_",
            Kind.SCALAR: f"{name}_",
            Kind.GATHER: f"{name}_all.peek({args})" if self._is_quiet else f"{name}_all[{args}]",
            Kind.PRODUCT: "product",
            Kind.GET: f"{name}_.get({args})",
            Kind.CONTAINS: f"{name}_.contains({args})",
            Kind.CAST: f"op::cast<{node.dtype.name}>({args})",
            Kind.VIEW: f"bit_cast<{node.dtype.name}>({args})",
            Kind.LENGTH: f"i64({name}_all.size)",
            Kind.SEARCH: f"{name}_all.place_of({args}, Side::{'right' if node.value else 'left'})",
            Kind.SEGMENT: "at.segment",
            Kind.PLACE: "(i - at.start)",
            Kind.KEY: f"{name}_",
            Kind.ENTRY: "entry",
            Kind.COLUMN: "column",
            Kind.NEIGHBOUR: f"{name}_near",
            Kind.WORD: f"{name}_",
            Kind.LOAD: f"{node.dtype.name}({name}_[{args}])",
            Kind.QUOTIENT: f"quotient({args})",
            Kind.CHECKED: f"checked_index({args}, {name}_)",
        }[node.kind]
