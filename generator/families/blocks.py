"""The kernels behind kiln/blocks.hpp. Their reference is a plain loop: harness/blocks_test.cpp."""

from collections.abc import Iterator

from ..ir.model import Entry, Kernel, Row, joined
from ..language.keys import Keys
from .family import Context, Family

JOBS = {"spmm": "SpmmJob", "block_dots": "DotsJob", "combination": "CombinationJob"}


def _spmm_entries(t: str) -> Iterator[Entry]:
    """As src/families/blocks/host/spmm_plan.cpp names them."""
    width = f"tuning::pack(sizeof({t}))"
    calls = {
        "_decoded": f"spmm_decoded<{t}, 1, 4>",
        "_decoded1": f"spmm_decoded<{t}, {width}, 1>",
        "_decoded2": f"spmm_decoded<{t}, {width}, 2>",
        "_direct": f"spmm_direct<{t}, 1, 4>",
        "_direct2": f"spmm_direct<{t}, {width}, 2>",
        "_direct4": f"spmm_direct<{t}, {width}, 4>",
        "_narrow": f"spmm_narrow<{t}>",
        "_pieces": f"join_pieces<{t}>",
    }
    for suffix, call in calls.items():
        blocks = "tuning::spmm_blocks_per_sm" + " + 1" * (suffix == "_decoded1")
        yield Entry(f"tuning::spmm_threads, {blocks}", "SpmmJob job", f"{call}(job);", suffix)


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
