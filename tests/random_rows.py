"""Writes seeded random expressions twice: as rows of a table, and as C++ chains that test them."""

import random
import sys
from pathlib import Path

COUNT = 10
BINARY = {
    "f32": [
        "{} + {}",
        "{} - {}",
        "{} * {}",
        "minimum({}, {})",
        "maximum({}, {})",
        "copysign({}, {})",
    ],
    "i64": [
        "{} + {}",
        "{} * {}",
        "{} % {}",
        "floor_divide({}, {})",
        "{} ^ {}",
        "{} << {}",
        "{} >> {}",
    ],
}
UNARY = {
    "f32": ["-{}", "abs({})", "floor({})", "rint({})"],
    "i64": ["-{}", "~{}", "abs({})", "square({})"],
}
LEAVES = {"f32": ["a", "b"], "i64": ["k"]}
SCALARS = {"f32": "s", "i64": "m"}


def tree(rng, dtype, depth):
    """An expression in which {f32} and {i64} stand for casts. It reads alike in both languages."""
    if depth == 0:
        return rng.choice(LEAVES[dtype])
    other = "i64" if dtype == "f32" else "f32"

    def child(of=dtype):
        return tree(rng, of, rng.randrange(depth // 2, depth))

    def comparison():
        return f"{child(other)} {rng.choice(['<', '>=', '!='])} {child(other)}"

    shapes = [
        lambda: rng.choice(BINARY[dtype]).format(child(), child()),
        lambda: rng.choice(BINARY[dtype]).format(child(), child()),
        lambda: rng.choice(BINARY[dtype]).format(SCALARS[dtype], child()),
        lambda: rng.choice(UNARY[dtype]).format(child()),
        lambda: f"where({comparison()}, {child()}, {child()})",
        lambda: f"{{i64}}({child('f32')})" if dtype == "i64" else f"{{f32}}({child('i64')} % m)",
    ]
    return f"({rng.choice(shapes)()})"


def main(table_path, test_path):
    tables = ("patterns.toml", "families.toml", "jobs.toml", "recipes.toml", "worked_examples.toml")
    rows = [Path(__file__).with_name(name).read_text() for name in tables]
    cases = ['#include "tests/unit/random_chain.hpp"\n']
    for number in range(COUNT):
        dtype = ("f32", "i64")[number % 2]
        text = tree(random.Random(number), dtype, 4)
        words = "".join(c if c.isalnum() else " " for c in text).split()
        vectors = [f"{name}: {t}" for t, names in LEAVES.items() for name in names if name in words]
        scalars = [f"{name}: {t}" for t, name in SCALARS.items() if name in words]
        expression = text.format(f32="f32", i64="i64")
        rows.append(
            f'[map.random{number}]\nin = {vectors}\nscalars = {scalars}\nexpr = "{expression}"\n'
        )
        chain = text.format(f32="cast<float>", i64="cast<std::int64_t>")
        cases.append(f'RANDOM_CHAIN_TEST("random{number}", {chain})')
    for path, parts in ((Path(table_path), rows), (Path(test_path), cases)):
        content = "\n".join(parts) + "\n"
        if not path.exists() or path.read_text() != content:
            path.write_text(content)


if __name__ == "__main__":
    main(*sys.argv[1:])
