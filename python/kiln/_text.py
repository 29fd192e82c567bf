"""Finds the text that a Python function was written as."""

import ast
import contextlib
import inspect
from pathlib import Path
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


def _meaning(code: CodeType) -> object:
    constants = [
        _meaning(one) if isinstance(one, CodeType) else repr(one) for one in code.co_consts
    ]
    return code.co_firstlineno, code.co_code, code.co_names, constants


def _is_in(outer: CodeType, code: CodeType) -> bool:
    inner = (one for one in outer.co_consts if isinstance(one, CodeType))
    return _meaning(outer) == _meaning(code) or any(_is_in(one, code) for one in inner)


def _require_unchanged(code: CodeType) -> None:
    """Only a file can be edited."""
    if not Path(code.co_filename).is_file():
        return
    with contextlib.suppress(SyntaxError):
        if _is_in(compile("".join(inspect.findsource(code)[0]), code.co_filename, "exec"), code):
            return
    raise _native.Error(
        f"{code.co_filename} has changed since {code.co_name} was imported; import it again"
    )


def text_of(code: CodeType) -> str:
    """It parses on its own, and its first line is the code's."""
    try:
        _require_unchanged(code)
        return _lambda_text(code) if code.co_name == "<lambda>" else _def_text(code)
    except OSError:
        raise _native.Error(
            f"Python kept no source of {code.co_name}, as at its prompt, in exec or under %%time; "
            "write it in a file or a plain cell, or pass it as a string, as in "
            'kiln.kernel("lambda a, b: a + b")'
        ) from None
