"""The typed constructor of scatters, and what several of them may do together."""

from collections.abc import Sequence

from .dtypes import BOOL, DType
from .model import Update
from .tree import Kind, Node
from .typed import TypingError, call

MOST_UPDATES = 64


def _refusal(how: str, dtype: DType, *, is_table: bool) -> str | None:
    if is_table and how not in ("sum", "min", "max"):
        return "a table takes +=, minimum and maximum; to assign, call insert_or_assign"
    if how == "bit_or" and not (dtype is BOOL or dtype.is_integer):
        return f"'|=' takes integers or bool, not {dtype.name}"
    if how != "assign" and dtype.size < 4 and (how, dtype) != ("bit_or", BOOL):
        return f"a target of {dtype.name} can only be assigned; use a type of 32 or 64 bits"
    return None


def scatter(
    target: str,
    how: str,
    place: Node,
    value: Node,
    guards: tuple[Node, ...] = (),
    *,
    is_table: bool = False,
) -> Update:
    if message := _refusal("sum" if how == "subtract" else how, value.dtype, is_table=is_table):
        raise TypingError(message)
    if how == "subtract":
        how, value = "sum", call("negative", value)
    update = Update(target, how, place, value, guards)
    if any(root.is_final for root in update.roots):
        raise TypingError("a scatter cannot use a reduction; use a second row")
    return update


def conflict(earlier: Sequence[Update], update: Update, *, is_table: bool) -> str | None:
    """Elements run in no order, so the updates of one target must commute."""
    hows = {other.how for other in earlier if other.target == update.target}
    if hows and is_table:
        return f"{update.target} is updated twice; use one table for each aggregate"
    if hows - {update.how}:
        return f"{update.target} is updated in two ways, whose order would matter; use two rows"
    return f"a row has at most {MOST_UPDATES} scatters" if len(earlier) == MOST_UPDATES else None


def update_of(updates: Sequence[Update], name: str) -> str:
    """Sums of ones are counts, which need fewer bits on the chip."""
    own = [update for update in updates if update.target == name]

    def adds_one(value: Node) -> bool:
        is_truth = value.kind is Kind.CAST and value.args[0].dtype is BOOL
        return value.dtype.is_integer and (
            is_truth or (value.kind, value.value) == (Kind.LITERAL, 1)
        )

    if own and all(u.how == "sum" and adds_one(u.value.unnamed()) for u in own):
        return "count"
    return own[0].how if own else ""
