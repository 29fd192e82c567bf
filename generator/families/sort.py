"""The kernels behind kiln::sort. Its reference is the standard library: harness/sort_test.cpp."""

from itertools import product

from ..ir.dtypes import ALL_TYPES
from ..ir.model import Entry, Kernel, Row, joined
from ..language.keys import Keys
from .family import Context, Family

KEY_TYPES = ("u32", "f32", "u64", "f64", "u8", "u16", "f16", "bf16")
"""Signed keys run the unsigned kernels, with their sign bit flipped."""
PAYLOADS = (("keys", 0, "NoValue"), ("pairs32", 4, "u32"), ("pairs64", 8, "u64"))


def _merge_entries(key: str) -> tuple[Entry, ...]:
    """They serve every payload."""
    job = "const __grid_constant__ MergeJob job"
    return (
        Entry("tuning::most_merge_tile", job, f"sort_tiles<{key}>(job);", "_tiles"),
        Entry("tuning::merge_threads", job, f"merge_runs<{key}>(job);", "_merge"),
    )


def _kernel(name: str, key: str, variant: str, size: int, value: str) -> Kernel:
    job = "const __grid_constant__ SortJob job"

    def digit_pass(tiling: str, suffix: str) -> Entry:
        call = f"sort_pass<{key}, {value}, {tiling}>(job);"
        return Entry(f"{tiling}.threads, {tiling}.blocks_per_sm", job, call, suffix)

    key_bytes = ALL_TYPES[key].size
    gpu = (
        *(_merge_entries(key) if size == 0 else ()),
        Entry("tuning::sort_count_threads", job, f"sort_count<{key}>(job);", "_count"),
        digit_pass(f"tuning::sort_tiling({key_bytes}, {size})", ""),
        *(
            [digit_pass(f"tuning::long_sort_tiling({key_bytes}, {size})", "_long")]
            if key_bytes >= 4 and key_bytes + size > 4
            else []
        ),
    )
    cpu = (f"sort<{key}, {value}>(as<SortJob>(job));",)
    kernel = joined(name, key, variant)
    return Kernel(kernel, "sort", key, gpu, cpu, variant, size, widest=key_bytes)


class Sort(Family):
    section = folder = "sort"

    def row(self, name: str, keys: Keys, context: Context) -> Row:
        keys.allow("types")
        cases = product(keys.choices("types", "key type", KEY_TYPES, KEY_TYPES), PAYLOADS)
        return Row(name, self, (), (), tuple(_kernel(name, key, *load) for key, load in cases))


SORT = Sort()
