"""Folds as data: the one list of built-in folds, and those that a table defines."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property

from .dtypes import DType, summed_as
from .operators import Domain


@dataclass(frozen=True)
class Fold:
    """All of its texts are in the table's language."""

    name: str
    fields: tuple[str, ...]
    identity: tuple[str, ...]
    combine: tuple[str, ...]
    commutes: bool = False
    let: str = ""
    types: tuple[str, ...] = ()

    # A user's fold takes a value for each field, and offers each. A built-in one takes one value,
    # x, whose type is its T, and may use that type's `lowest` and `highest`.
    domain: Domain | None = None
    terms: tuple[str, ...] = ("x",)
    result: str = "value"

    def working_type(self, given: DType) -> DType:
        """The type in which a built-in fold takes values of the given one."""
        return summed_as(given) if self.name in ("sum", "prod") else given

    @property
    def takes_initial(self) -> bool:
        """The fields of a built-in fold are its own affair, unless there is just one."""
        return not self.domain or len(self.fields) == 1

    @cached_property
    def definition(self) -> str:
        """Its keys, as a table has them."""
        keys = ("fields", "let", "identity", "combine", "commutes")
        values = {key: getattr(self, key) for key in keys if getattr(self, key)}
        return "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in values.items())

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.definition.encode()).hexdigest()[:12]


def _single(name: str, domain: Domain, identity: str, combine: str) -> Fold:
    text = combine.format("left.value", "right.value")
    return Fold(name, ("value",), (identity,), (text,), commutes=True, domain=domain)


def _position_of_extreme(name: str, worst: str, no_better: str) -> Fold:
    """NaN beats any number, and of equals the earlier wins. The identity's position, -1, counts as
    the last."""
    return Fold(
        name,
        fields=("value", "at: i64"),
        identity=(worst, "-1"),
        let=f"""
            right_beats = ~(right.value {no_better} left.value) & (left.value == left.value)
            left_beats = ~(left.value {no_better} right.value) & (right.value == right.value)
            wins = right_beats | (~left_beats & (u64(right.at) < u64(left.at)))
        """,
        combine=("where(wins, right.value, left.value)", "where(wins, right.at, left.at)"),
        commutes=True,
        domain="Numeric",
        terms=("x", "i"),
        result="at",
    )


BUILT_IN = {
    fold.name: fold
    for fold in (
        _single("sum", "Numeric", "0", "{} + {}"),
        _single("prod", "Numeric", "1", "{} * {}"),
        _single("min", "Numeric", "highest", "minimum({}, {})"),
        _single("max", "Numeric", "lowest", "maximum({}, {})"),
        _position_of_extreme("argmin", "highest", ">="),
        _position_of_extreme("argmax", "lowest", "<="),
        Fold(
            "mean",
            fields=("count: f64", "total: f64"),
            identity=("0", "0"),
            combine=("left.count + right.count", "left.total + right.total"),
            commutes=True,
            domain="Floating",
            terms=("1", "f64(x)"),
            result="T(total / count)",
        ),
        # Squares are taken about each part's own mean (Chan, Golub and LeVeque), so nothing
        # cancels. That mean is one of the part's elements plus an offset: as one number, it would
        # be rounded at the size of the data and not of its spread.
        Fold(
            "var",
            fields=("count: f64", "offset: f64", "squares: f64", "pivot"),
            identity=("0", "0", "0", "0"),
            let="""
                both = left.count + right.count
                pivot = where(left.count > 0, left.pivot, right.pivot)
                gap = f64(right.pivot) - f64(pivot) + (right.offset - left.offset)
                step = gap * (right.count / where(both > 0, both, 1))
            """,
            combine=(
                "both",
                "left.offset + step",
                "left.squares + right.squares + gap * (left.count * step)",
                "pivot",
            ),
            commutes=True,
            domain="Floating",
            terms=("1", "0", "0", "x"),
            result="T(squares / count)",
        ),
        _single("any", "Truth", "False", "{} | {}"),
        _single("all", "Truth", "True", "{} & {}"),
        Fold(
            "first",
            fields=("value", "seen: bool"),
            identity=("0", "False"),
            combine=("where(left.seen, left.value, right.value)", "left.seen | right.seen"),
            domain="Numeric",
            terms=("x", "True"),
        ),
        _single("bit_and", "Integer", "~0", "{} & {}"),
        _single("bit_or", "Integer", "0", "{} | {}"),
        _single("bit_xor", "Integer", "0", "{} ^ {}"),
    )
}
"""In the order of kiln::Fold."""
