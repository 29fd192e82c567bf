"""The kernels behind kiln/blocks.hpp. Their reference is a plain loop: harness/blocks_test.cpp."""

from collections.abc import Iterator

from ..ir.dtypes import ALL_TYPES
from ..ir.model import Entry, Kernel, Row, joined
from ..language.keys import Keys
from .family import Context, Family

JOBS = {"spmm": "SpmmJob", "block_dots": "DotsJob", "combination": "CombinationJob"}


def _spmm_entries(t: str) -> Iterator[Entry]:
    """As src/families/blocks/host/spmm_plan.cpp names them: by a pack's width and their count."""
    whole = 16 // ALL_TYPES[t].size
    panels = sorted({(1, 1), (1, 2), (1, 4), (2, 1), (2, 2), (whole, 1), (whole, 2)})
    narrow = sorted({(2, 1), (1, 3), (whole, 1), (whole, 2)})
    bounds = "tuning::spmm_threads, tuning::spmm_blocks_per_sm"
    for kind, shapes in {"decoded": panels, "direct": panels, "narrow": narrow}.items():
        for width, count in shapes:
            call = f"spmm_{kind}<{t}, {width}, {count}>(job);"
            yield Entry(
                bounds + " + 1" * (count == 1), "SpmmJob job", call, f"_{kind}{width}x{count}"
            )
    yield Entry(bounds, "SpmmJob job", f"join_pieces<{t}>(job);", "_pieces")


def _kernels(t: str) -> Iterator[Kernel]:
    for name, job in JOBS.items():
        plain = Entry(f"tuning::{name}_threads", f"{job} job", f"{name}<{t}>(job);")
        gpu = tuple(_spmm_entries(t)) if name == "spmm" else (plain,)
        yield Kernel(joined(name, t), "blocks", t, gpu, (f"{name}<{t}>(as<{job}>(job));",))


class Blocks(Family):
    section = folder = "blocks"

    def row(self, name: str, keys: Keys, context: Context) -> Row:
        keys.allow()
        return Row(name, self, (), (), (*_kernels("f32"), *_kernels("f64")))


BLOCKS = Blocks()
