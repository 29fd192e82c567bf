"""What a table's registry says about its kernels and folds: see src/include/kiln/kernel.hpp."""

import json
from collections.abc import Iterable

from ..families.scan import initial_operands
from ..ir.dtypes import DType
from ..ir.folds import BUILT_IN
from ..ir.model import Kernel, Operand, Row, Table
from ..ir.tree import Total
from ..printers.forms import form


def symbol(table: Table, name: str) -> str:
    """The namespace's length keeps a_b::c apart from a::b_c."""
    return f"{table.namespace}{len(table.namespace)}_{name}"


def _types(dtypes: Iterable[DType]) -> str:
    return ", ".join(f"Type::{dtype.enumerator}" for dtype in dtypes)


def _parameter(operand: Operand) -> str:
    types = _types([operand.dtype, operand.key_type or operand.dtype])
    uses = (operand.elementwise, operand.gathered, operand.multiplied, operand.wraps)
    flags = json.dumps([*uses, operand.searched, operand.indexed])[1:-1]
    update = f", abi::Update::{operand.update}" if operand.update else ""
    return f'{{"{operand.name}", Role::{operand.role}, {types}, {flags}{update}}}'


def _shape(of: Kernel) -> str:
    if not of.body:
        return f"{{.widest = {of.widest}}}"
    fields = _types(term.dtype for term in of.body.terms)
    return f"shape_of({of.name}_parameters, {{{fields}}}, {json.dumps(of.body.is_ordered)})"


def kernel(row: Row, of: Kernel) -> dict[str, object]:
    siblings = [other for other in row.kernels if other.body is of.body] if of.body else [of]
    return {
        "kernel": of,
        "row": row,
        "parameters": [_parameter(operand) for operand in of.body.operands] if of.body else [],
        "shape": _shape(of),
        "form": form(of.body) if of.body else "",
        "position": [sibling.name for sibling in siblings].index(of.name),
        "siblings": len(siblings),
    }


def _string(text: str) -> str:
    """A C++ literal, of a text whose only control character is the line feed."""
    return json.dumps(text, ensure_ascii=False)


def fold(total: Total, cuda: str) -> dict[str, object]:
    """A user's fold is recorded under a name that no other definition has."""
    data = total.fold
    return {
        "number": list(BUILT_IN).index(data.name) if data.domain else -1,
        "type": _types([total.t]),
        "name": data.name if data.domain else f"{data.name[:80].rstrip('_')}_{data.digest}",
        "key": total.key,
        "definition": _string("" if data.domain else data.definition),
        "cuda": cuda,
        "fields": _types(field.dtype for field in total.fields.values()),
        "readings": [f'{{"{k}", {_types([value.dtype])}}}' for k, value in total.readings.items()],
        "initial": [_parameter(operand) for operand in initial_operands(total)],
        "commutes": json.dumps(data.commutes),
    }
