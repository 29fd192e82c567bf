"""The folds that a table offers to chains."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from ..errors import RowError
from ..ir.dtypes import ALL_TYPES, F32, F64, ROW_TYPES, DType
from ..ir.folds import BUILT_IN, Fold
from ..ir.operators import DOMAINS
from ..ir.tree import Kind, Node, Total
from .totals import apply, field_types


def _export(fold: Fold, t: DType) -> Total:
    types = [t] if fold.domain else field_types(fold, t)
    return apply(fold, t, [Node(Kind.ARGUMENT, dtype) for dtype in types])


def built_in_exports() -> Iterator[Total]:
    for fold in BUILT_IN.values():
        assert fold.domain
        types = filter(DOMAINS[fold.domain][1], ALL_TYPES.values())
        yield from (_export(fold, t) for t in types if fold.working_type(t) is t)


def check_fold(fold: Fold) -> None:
    """It must suit each of its `types`, or else some type."""
    for name in fold.types:
        try:
            _export(fold, ROW_TYPES[name])
        except RowError as error:
            error.args = (f"{error} (with T = {name})",)
            raise
    if not _suited(fold, ROW_TYPES.values()):
        _export(fold, F32)


def _suited(fold: Fold, types: Iterable[DType]) -> list[Total]:
    totals = []
    for t in types:
        with suppress(RowError):
            totals.append(_export(fold, t))
    return totals


def users_exports(fold: Fold, used: Iterable[DType]) -> list[Total]:
    """For its `types`; by default for the floats and whatever rows use it with, or failing those
    for the integers. Types whose fields are alike would be one function."""
    wanted = [ROW_TYPES[name] for name in fold.types] or dict.fromkeys([*used, F32, F64])
    distinct: dict[tuple[DType, ...], Total] = {}
    for total in _suited(fold, wanted) or _suited(fold, ROW_TYPES.values()):
        distinct.setdefault(tuple(node.dtype for node in total.arguments), total)
    return list(distinct.values())


def folded_arguments(fold: Fold) -> str:
    """The template arguments of a built-in fold's kiln::Folded, in terms of T."""
    totals = [total for total in built_in_exports() if total.fold is fold]
    follows_t = all(total.readings[""].dtype is total.t for total in totals)
    result = "T" if follows_t else totals[0].readings[""].dtype.cpp
    return f"{result}, T" if fold.takes_initial else result
