"""Finds the text that a Python function was written as."""

import ast
import inspect
from types import CodeType

from . import _native


def _def_text(code: CodeType) -> str:
    """A comment or a continued line may be indented less than the `def`."""
    lines, _ = inspect.getsourcelines(code)
    indent = lines[0].removesuffix(lines[0].lstrip())
    return "".join(line.removeprefix(indent) for line in lines)


def _lambda_text(code: CodeType) -> str:
    """A line may hold several. Ours is the innermost around the code's first instruction."""
    text = "".join(inspect.findsource(code)[0])
    starts = [(line, column) for line, _, column, _ in code.co_positions() if line and column]
    if not starts:
        raise OSError
    around = [
        node
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Lambda)
        and (node.lineno, node.col_offset) < starts[0] < (node.end_lineno, node.end_col_offset)
    ]
    if not around:
        raise OSError
    return f"({ast.get_source_segment(text, around[-1])})"


def text_of(code: CodeType) -> str:
    """It parses on its own, and its first line is the code's."""
    try:
        return _lambda_text(code) if code.co_name == "<lambda>" else _def_text(code)
    except OSError:
        raise _native.Error(
            f"Python kept no source of {code.co_name}, as at its prompt, in exec or under %%time; "
            "write it in a file or a plain cell, or pass it as a string, as in "
            'kiln.fuse("lambda a, b: a + b")'
        ) from None
