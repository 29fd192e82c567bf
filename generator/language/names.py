"""Which words a table may use as names."""

import keyword
import re
from functools import cache
from pathlib import Path

from ..ir.operators import OPERATORS


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


CPP_KEYWORDS = _words("""
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class compl concept const consteval constexpr constinit const_cast continue co_await
    co_return co_yield decltype default delete do double dynamic_cast else enum explicit export
    extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires return
    short signed sizeof static static_assert static_cast struct switch template this thread_local
    throw true try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t
    while xor xor_eq
""")

MACROS = _words("""
    assert errno linux unix i386 stdin stdout stderr offsetof va_arg va_copy va_end va_start alloca
    setjmp math_errhandling sched_priority M_E
""")

CONSTANTS = _words("inf nan pi")

VALUES = _words("i T") | CONSTANTS
"""The only words of the language that are reserved. A name may hide any function or fold."""

# What generated code itself declares beside a row's operands.
GENERATED = _words("queue std kiln")

# What every table's namespace holds beside its rows.
TABLE_SCOPE = _words("Pattern KernelId registry kernel dispatch registered detail std kiln")

KILN_API = frozenset(OPERATORS) | _words("""
    sort sort_by_key argsort take constant counting cast where explain fused_collect fused_reduce
    version registries find_kernel read_matrix_market read_matrix_market_vector write_matrix_market
    gpu_count default_device device_name release_memory cpu_threads set_cpu_threads size_of name_of
    type_of abi skeleton harness bench
""")

# Global names of other common headers than those behind taken/globals.txt.
GLOBALS = _words("""
    std main time clock read write open close signal link pipe stat sync wait sleep access abi cuda
    thrust cub doctest fmt
""")

LONGEST = 100


@cache
def _taken(kind: str) -> frozenset[str]:
    """Names that the system's headers define. tools/taken_names.py lists them."""
    return _words((Path(__file__).with_name("taken") / f"{kind}.txt").read_text("utf-8"))


def problem(name: str, reserved: frozenset[str] = frozenset()) -> str | None:
    """Why `name` cannot be used, or None."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", name):
        return f"{name!r} is not a name: use letters, digits and single underscores between them"
    if len(name) > LONGEST:
        return f"the name {name[:20]!r}... is longer than {LONGEST} characters"
    if name in CPP_KEYWORDS or name in MACROS or name in _taken("macros"):
        return f"C++ reserves the name {name!r}; try '{name}_value'"
    if name.isupper() and len(name) > 2:
        return f"{name!r} could be a C++ macro; try {name.lower()!r}"
    if name in reserved or keyword.iskeyword(name):
        return f"the name {name!r} is reserved; try 'my_{name}'"
    return None


def function_problem(name: str, reserved: frozenset[str]) -> str | None:
    """For the name of a row or a fold."""
    if message := problem(name, reserved | _taken("function_macros")):
        return message
    return None if name[0].islower() else f"this name starts in lower case; try {name.lower()!r}"


def namespace_problem(name: str) -> str | None:
    return problem(name, GLOBALS | _taken("globals"))
