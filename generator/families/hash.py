"""The kernels behind kiln::HashMap. Its reference is a standard map: harness/hash_test.cpp."""

from itertools import product

from ..ir.model import Entry, Kernel, Row, joined
from ..language.keys import Keys
from ..printers.probers import BUCKETS, DEFAULT_PROBER, HASHES, PROBINGS, prober_arguments
from .family import Context, Family

BOUNDS = {
    "insert": "tuning::hash_threads, tuning::insert_blocks_per_sm",
    **dict.fromkeys(("find", "erase", "extract"), "tuning::hash_threads"),
    "partition": "tuning::partition_threads",
    "build": "tuning::build_threads",
    "on_chip": "tuning::on_chip_threads",
}
"""Of each step's launch."""


def _kernel(name: str, word: str, prober: tuple[str, str, str]) -> Kernel:
    arguments = f"{word}, {prober_arguments(prober)}"
    gpu = tuple(
        Entry(
            bounds,
            "const __grid_constant__ HashJob job",
            f"hash_{step}<Prober<{arguments}, Atomics>>(job);",
            f"_{step}",
        )
        for step, bounds in BOUNDS.items()
    )
    cpu = (f"hash<{arguments}>(as<HashJob>(job));",)
    variant = joined(*prober)
    return Kernel(joined(name, word, variant), "hash", word, gpu, cpu, variant, int(prober[2]))


class Hash(Family):
    section = folder = "hash"

    def row(self, name: str, keys: Keys, context: Context) -> Row:
        """The default variant is always built, and comes first."""
        keys.allow("probing", "hash", "bucket")
        listed = product(
            keys.choices("probing", "probing", PROBINGS, DEFAULT_PROBER[:1]),
            keys.choices("hash", "hash", HASHES, DEFAULT_PROBER[1:2]),
            keys.choices("bucket", "bucket size", BUCKETS, DEFAULT_PROBER[2:]),
        )
        cases = product(dict.fromkeys([DEFAULT_PROBER, *listed]), ("u32", "u64"))
        return Row(name, self, (), (), tuple(_kernel(name, word, prober) for prober, word in cases))

    def declarations(self, row: Row) -> list[str]:
        return [
            "/// Probing, hash and bucket size. The first is the default.",
            "enum class HashVariant : int {",
            *(f"  {variant}," for variant in dict.fromkeys(k.variant for k in row.kernels)),
            "};",
        ]


HASH = Hash()
