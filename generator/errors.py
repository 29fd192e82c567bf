"""How the generator reports a mistake."""

import difflib
from collections.abc import Iterable


class GeneratorError(Exception):
    """A mistake that the user can correct. Its text is shown as it is."""


class RowError(Exception):
    """A mistake in one key of a row. The reader of the table adds the file, line and row."""

    def __init__(self, key: str | None, message: str, line_offset: int = 0) -> None:
        super().__init__(message)
        self.key = key
        self.line_offset = line_offset


def unknown(what: str, word: object, valid: Iterable[str]) -> str:
    """Say that `word` is no valid `what`, and name the word that it may be a slip for."""
    choices = sorted(valid)
    message = f"unknown {what} {word!r}"
    if close := difflib.get_close_matches(str(word), choices, n=1, cutoff=0.75):
        return f"{message}; did you mean {close[0]!r}?"
    return (
        f"{message}; expected one of: {', '.join(choices)}" if 0 < len(choices) <= 12 else message
    )
