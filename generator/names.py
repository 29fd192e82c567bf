"""Which words a table may use as names."""

import keyword
import re

from .dtypes import ALL_TYPES
from .operators import FOLDS, OPERATORS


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

LANGUAGE = _words("i T where") | CONSTANTS | ALL_TYPES.keys() | OPERATORS.keys() | FOLDS.keys()

# What generated code itself declares beside a row's operands.
GENERATED = _words("queue std kiln In Out Totals Operands Scalar Gathered Matrix Lookup")

# What every table's namespace holds beside its rows.
TABLE_SCOPE = _words("Pattern KernelId registry kernel dispatch registered detail std kiln")

KILN_API = frozenset(OPERATORS) | _words("""
    sort sort_by_key argsort take constant counting cast where explain fused_collect fused_reduce
    version registries find_kernel read_matrix_market read_matrix_market_vector write_matrix_market
    gpu_count default_device device_name release_memory cpu_threads set_cpu_threads size_of name_of
    type_of abi skeleton harness bench
""")

# Names that the C and C++ libraries declare at global scope, where a namespace cannot join them.
GLOBALS = _words("""
    std main abs exp log sin cos tan pow sqrt floor ceil round div exit free time clock index
    random rand read write open close select signal system link pipe remove rename stat sync wait
    sleep access gamma y0 y1 j0 j1 erf nan fma printf puts malloc size_t abi cuda thrust cub
    doctest fmt
""")

LONGEST = 100


def problem(name: str, reserved: frozenset[str] = frozenset()) -> str | None:
    """Why `name` cannot be used, or None."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", name):
        return f"{name!r} is not a name: use letters, digits and single underscores between them"
    if len(name) > LONGEST:
        return f"the name {name[:20]!r}... is longer than {LONGEST} characters"
    if name in CPP_KEYWORDS or name in MACROS:
        return f"C++ reserves the name {name!r}; try '{name}_value'"
    if name.isupper() and len(name) > 2:
        return f"{name!r} could be a C++ macro; try {name.lower()!r}"
    if name in reserved or keyword.iskeyword(name):
        return f"the name {name!r} is reserved; try 'my_{name}'"
    return None
