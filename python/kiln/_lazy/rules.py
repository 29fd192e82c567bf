"""The table of what kiln can record. A rule takes the recorder and then NumPy's own arguments."""

from collections.abc import Callable
from typing import TypeVar

from .array import Function

Rule = TypeVar("Rule", bound=Function)
RULES: dict[object, Function] = {}
"""By NumPy's function. A rule raises, before it changes anything, for what it does not handle."""


class RefusedError(TypeError):
    """The function could mean two things."""


def rule(*functions: object) -> Callable[[Rule], Rule]:
    def register(implementation: Rule) -> Rule:
        RULES.update(dict.fromkeys(functions, implementation))
        return implementation

    return register
