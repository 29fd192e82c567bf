"""The structs that both back ends instantiate their skeletons with: see src/kernels/row.hpp."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..ir.model import Body, Operand, Role, Struct
from ..ir.tree import Node, Total
from .printer import KernelPrinter
from .probers import DEFAULT_PROBER, prober_arguments


def tuple_of(types: Iterable[str]) -> str:
    return f"Tuple<{', '.join(types)}>"


def types_of(nodes: Iterable[Node | Operand]) -> str:
    return tuple_of(node.dtype.name for node in nodes)


def _declared(names: dict[Node, str]) -> list[str]:
    return [f"{node.dtype.name} {name}" for node, name in names.items()]


def _field_names(totals: Sequence[Total], side: str) -> dict[Node, str]:
    """Such as left_a, or with several folds left2_a."""
    names = {}
    for k, total in enumerate(totals):
        nodes = {"left": total.left, "right": total.right, "total": [*total.fields.values()]}[side]
        prefix = side if len(totals) == 1 else f"{side}{k + 1}"
        for field, node in zip(total.fields, nodes, strict=True):
            names[node] = prefix if len(nodes) == 1 else f"{prefix}_{field}"
    return names


def _returning(
    name: str, parameters: dict[Node, str], values: Sequence[Node]
) -> dict[str, list[str]]:
    printer = KernelPrinter(parameters)
    lines = [*printer.declarations(values), f"return tuple({printer.listed(values)});"]
    return {f"auto {name}({', '.join(_declared(parameters))})": lines}


def fold_struct(name: str, totals: Sequence[Total]) -> Struct:
    """Several folds act as one, with the fields of all."""
    identity = [value for total in totals for value in total.identity]
    combine = [value for total in totals for value in total.combine]
    commutes = all(total.fold.commutes for total in totals)
    sides = _field_names(totals, "left") | _field_names(totals, "right")
    return Struct(
        name,
        [
            f"using Fields = {types_of(identity)};",
            f"static constexpr bool commutes = {str(commutes).lower()};",
        ],
        _returning("identity", {}, identity) | _returning("combine", sides, combine),
    )


def exported_struct(name: str, total: Total, initial: str) -> Struct:
    """A fold for chains, which also says how it takes their values and what it gives."""
    fold, readings = fold_struct(name, [total]), [*total.readings.values()]
    arguments = {node: f"x{k}" for k, node in enumerate(total.arguments)}
    printer = KernelPrinter(arguments)
    term = f"auto term({', '.join(['i64 i', *_declared(arguments)])})"
    return Struct(
        name,
        [
            *fold.members,
            f"using Arguments = {types_of(arguments)};",
            f"using Initial = {initial};",
            f"using Readings = {types_of(readings)};",
        ],
        fold.functions
        | {term: [f"return tuple({printer.listed(total.terms)});"]}
        | _returning("read", _field_names([total], "total"), readings),
    )


def _shared(operand: Operand, staged: str) -> tuple[str, str]:
    """Its type, and its parameter in the statements."""
    t = operand.dtype.name
    if operand.key_type:
        arguments = f"{operand.key_type.name}, {t}, {prober_arguments(DEFAULT_PROBER)}, Atomics"
        return f"Lookup<{arguments}>", f"const auto& {operand.name}_"
    if operand.role is Role.WORD:
        return f"Immediate<{operand.pointer or t}>", f"{operand.pointer or t} {operand.name}_"
    if operand.name == staged:
        return f"Staged<{t}>", f"const Staged<{t}>& {operand.name}_all"
    if operand.gathered:
        return f"Gathered<{t}>", f"const Gathered<{t}>& {operand.name}_all"
    return f"Scalar<{t}>", f"{t} {operand.name}_"


def given_names(body: Body) -> list[str]:
    return [o.name for o in body.operands if o.role not in (Role.OUTPUT, Role.RESULT)]


def _element(body: Body) -> list[str]:
    fields = [field for total in body.across for field in total.fields.values()]
    printer = KernelPrinter(
        {f: f"get<{k}>(across)" for k, f in enumerate(fields)}, given_names(body)
    )
    stores = [*body.stores.values()]
    scattered = [root for update in body.updates for root in update.roots]
    lines = printer.declarations([*filter(None, [body.keep]), *stores, *body.terms, *scattered])
    for update in body.updates:
        guards = "".join(f"if ({printer.text(guard)}) " for guard in update.guards)
        lines.append(f"{guards}{update.target}_.update({printer.listed(update.roots[-2:])});")
    if body.keep:
        keep = f"sink.keep({printer.text(body.keep)})"
        lines.append(f"if (!{keep}) return;" if any(v.gathered for v in stores) else f"{keep};")
    calls = {"store": stores, "fold": body.terms}
    return lines + [f"sink.{name}({printer.listed(v)});" for name, v in calls.items() if v]


def _finish(body: Body, fields: dict[Node, str]) -> list[str]:
    printer = KernelPrinter(fields, given_names(body))
    values = body.endings.values()
    return [*printer.declarations(values), f"sink.store({printer.listed(values)});"]


@dataclass(frozen=True)
class Operands:
    """The lists of a row's struct, and the parameters through which its statements get them."""

    members: list[str]
    inputs: list[str]
    shared: list[str]


def operands_of(body: Body) -> Operands:
    reads = [operand for operand in body.operands if operand.is_read]
    shared = [_shared(o, body.family.staged(body)) for o in body.operands if o.is_shared]
    ends = [operand for operand in body.having(Role.OUTPUT) if not operand.is_stored]
    lists = {
        "Inputs": types_of(reads),
        "Shared": tuple_of(kind for kind, _ in shared),
        "Outputs": types_of(operand for operand in body.operands if operand.is_stored),
        "Ends": types_of(ends),
        "Results": types_of(ends + body.having(Role.RESULT)),
    }
    return Operands(
        [f"using {alias} = {types};" for alias, types in lists.items() if types != "Tuple<>"],
        [f"const {operand.dtype.name}& {operand.name}_" for operand in reads],
        [parameter for _, parameter in shared],
    )


def _entry_term(body: Body, operands: Operands) -> dict[str, list[str]]:
    """What one entry of matrix row i adds to the folds over that row."""
    near = [f"{o.dtype.name} {o.name}_near" for o in body.operands if o.multiplied]
    entry = f"{body.having(Role.MATRIX)[0].dtype.name} entry"
    parameters = ["i64 i", "i64 column", entry, *near, *operands.inputs, *operands.shared]
    printer, terms = KernelPrinter({}, given_names(body)), body.entry_terms
    lines = [*printer.declarations(terms), f"return tuple({printer.listed(terms)});"]
    return {f"auto term({', '.join(parameters)})": lines}


def body_structs(body: Body) -> list[Struct]:
    if own := body.family.structs(body):
        return own
    name, operands = body.struct_name, operands_of(body)
    product = [f"{o.dtype.name} product" for o in body.having(Role.MATRIX)]
    if body.across:
        product = ["const Across::Fields& across"]
    targets = [f"auto& {operand.name}_" for operand in body.operands if operand.update]
    given = [*product, *operands.inputs, *operands.shared, *targets]
    parameters = ", ".join(["auto& sink", "i64 i", *given])
    functions = {f"void element({parameters})": _element(body)}
    if body.endings:
        fields = _field_names(body.totals, "total")
        parameters = ", ".join(["auto& sink", *_declared(fields), *operands.shared])
        functions[f"void finish({parameters})"] = _finish(body, fields)

    folds = [fold_struct(f"{name}Fold", body.totals)] if body.totals else []
    members = [f"using Fold = {fold.head};" for fold in folds] + body.family.members(body)
    if body.across:
        folds.append(fold_struct(f"{name}Across", body.across))
        members.append(f"using Across = {name}Across;")
        functions |= _entry_term(body, operands)
    return [*folds, Struct(f"{name} : Expression", operands.members + members, functions)]
