"""The kernels behind kiln::top_k. Its reference is a stable sort: harness/top_k_test.cpp."""

from ..ir.model import Entry, Kernel, Row, joined
from ..language.keys import Keys
from .family import Context, Family
from .sort import KEY_TYPES


def _kernel(name: str, key: str) -> Kernel:
    job = "const __grid_constant__ TopKJob job"
    gpu = (
        Entry("tuning::selection_threads", job, f"select_best<{key}>(job);"),
        Entry("tuning::chunk_threads", job, f"rank_chunks<{key}>(job);", "_chunks"),
    )
    cpu = (f"select_best<{key}>(as<TopKJob>(job));",)
    return Kernel(joined(name, key), "top_k", key, gpu, cpu)


class TopK(Family):
    section = folder = "top_k"

    def row(self, name: str, keys: Keys, context: Context) -> Row:
        keys.allow()
        return Row(name, self, (), (), tuple(_kernel(name, key) for key in KEY_TYPES))


TOP_K = TopK()
