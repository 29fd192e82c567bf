"""The variants of a hash table, for its own kernels and for the rows that look keys up."""

PROBINGS = {"linear": "Linear", "quadratic": "Quadratic", "double": "Double"}
HASHES = {"murmur": "Murmur", "prime_mod": "PrimeMod"}
BUCKETS = ("1", "2", "4", "8")

DEFAULT_PROBER = ("double", "murmur", "4")
"""The fastest for an insert and a find together. Fused rows are compiled for it alone."""


def prober_arguments(prober: tuple[str, str, str]) -> str:
    probing, hashing, bucket = prober
    return f"{PROBINGS[probing]}, {HASHES[hashing]}, {bucket}"
