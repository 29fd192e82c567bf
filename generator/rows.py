"""Decides which kernels a row yields."""

from collections.abc import Iterator
from itertools import product

from .bodies import LOWERINGS
from .dtypes import ROW_TYPES
from .errors import RowError
from .keys import Keys
from .model import Body, Kernel, Row

FAMILIES = (*LOWERINGS, "sort", "hash")
CSR_LANES = (1, 2, 4, 8, 16, 32)
PROBINGS = {"linear": "Linear", "quadratic": "Quadratic", "double": "Double"}
HASHES = {"murmur": "Murmur", "prime_mod": "PrimeMod"}
BUCKETS = ("1", "2", "4", "8")

# The fastest variant for an insert and a find together. Fused rows are compiled for it alone.
DEFAULT_HASH = ("double", "murmur", "4")


def _join(*parts: str) -> str:
    return "_".join(part for part in parts if part)


def _variants(
    keys: Keys, body: Body, hack_sizes: tuple[int, ...]
) -> Iterator[tuple[str, str, int]]:
    """The skeleton, variant name and size of each kernel."""
    if not body.matrix:
        if "formats" in keys.values:
            raise RowError("formats", "'formats' needs a matrix")
        sink = (
            "scan" if body.scan else "select" if body.keep else "reduce" if body.results else "map"
        )
        yield sink, "", 0
        return
    formats = keys.choices("formats", "format", ("csr", "hll"), ("csr", "hll"))
    if "csr" in formats:
        yield from (("csr_lanes", f"csr_lanes{lanes}", lanes) for lanes in CSR_LANES)
        yield "csr_balanced", "csr_balanced", 0
    if "hll" in formats:
        yield from (("hll", f"hll{size}", size) for size in hack_sizes)


def _bodies(family: str, keys: Keys) -> Iterator[Body]:
    types = keys.choices("types", "type", ROW_TYPES, ("f32", "f64"))
    for k, name in enumerate(types):
        try:
            body = LOWERINGS[family](keys, ROW_TYPES[name])
        except RowError as error:
            if k > 0:
                error.args = (f"{error} (with T = {name})",)
            raise
        yield body
        if not body.suffix:
            return


def _sort_kernels(name: str, keys: Keys) -> Iterator[Kernel]:
    """Signed keys run the unsigned kernels, with their sign bit flipped."""
    keys.allow("types")
    valid = ("u32", "f32", "u64", "f64")
    payloads = (("keys", 0, "NoValue"), ("pairs32", 4, "u32"), ("pairs64", 8, "u64"))
    for key, (variant, size, value) in product(
        keys.choices("types", "key type", valid, valid), payloads
    ):
        yield Kernel(_join(name, key, variant), "sort", key, variant, size, arguments=(key, value))


def _hash_kernels(name: str, keys: Keys) -> Iterator[Kernel]:
    """The default variant is always built, and comes first."""
    keys.allow("probing", "hash", "bucket")
    listed = product(
        keys.choices("probing", "probing", PROBINGS, DEFAULT_HASH[:1]),
        keys.choices("hash", "hash", HASHES, DEFAULT_HASH[1:2]),
        keys.choices("bucket", "bucket size", BUCKETS, DEFAULT_HASH[2:]),
    )
    variants = dict.fromkeys([DEFAULT_HASH, *listed])
    for (probing, hashing, bucket), word in product(variants, ("u32", "u64")):
        variant = f"{probing}_{hashing}_{bucket}"
        arguments = (word, PROBINGS[probing], HASHES[hashing], bucket)
        yield Kernel(
            _join(name, word, variant), "hash", word, variant, int(bucket), None, arguments
        )


def _comment(keys: Keys) -> Iterator[str]:
    for key in ("keep", "expr", "op", "kind", "body"):
        if key in keys.values:
            for line in str(keys.values[key]).strip().splitlines():
                printable = "".join(c if " " <= c <= "~" and c != "\\" else " " for c in line)
                code = printable.partition("#")[0].strip()
                yield code if key == "body" else f"{key}: {code}"


def make_row(family: str, name: str, keys: Keys, hack_sizes: tuple[int, ...]) -> Row:
    if family not in LOWERINGS:
        expand = _sort_kernels if family == "sort" else _hash_kernels
        return Row(name, family, (), (), tuple(expand(name, keys)))
    bodies = tuple(_bodies(family, keys))
    kernels = tuple(
        Kernel(_join(name, body.suffix, variant), skeleton, body.suffix, variant, size, body)
        for body in bodies
        for skeleton, variant, size in _variants(keys, body, hack_sizes)
    )
    return Row(name, family, tuple(_comment(keys)), bodies, kernels)
