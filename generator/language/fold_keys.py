"""Reads the keys of a user's fold."""

from dataclasses import replace

from ..errors import RowError
from ..ir.dtypes import ROW_TYPES
from ..ir.folds import Fold
from . import names
from .keys import Keys

MAX_FIELDS = 8


def read_fold(name: str, keys: Keys) -> Fold:
    keys.allow("fields", "identity", "combine", "commutes", "let", "types")
    if message := names.function_problem(name, names.VALUES):
        raise RowError(None, message)
    for key in ("fields", "identity", "combine"):
        keys.required(key)
    fields = tuple(keys.texts("fields"))
    if not 0 < len(fields) <= MAX_FIELDS:
        raise RowError("fields", f"a fold has 1 to {MAX_FIELDS} fields")
    for key in ("identity", "combine"):
        if len(keys.texts(key)) != len(fields):
            raise RowError(key, f"{key!r} needs one expression for each of {len(fields)} field(s)")
    fold = Fold(
        name,
        fields,
        tuple(keys.texts("identity")),
        tuple(keys.texts("combine")),
        keys.flag("commutes"),
        keys.text("let") if "let" in keys.values else "",
    )
    if "types" in keys.values:
        return replace(fold, types=tuple(keys.choices("types", "type", ROW_TYPES, ("f32",))))
    return fold
