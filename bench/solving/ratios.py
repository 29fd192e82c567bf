"""The figures that a run ends with."""

from collections.abc import Iterator
from statistics import geometric_mean

Ratios = dict[str, list[tuple[float, str]]]
"""For each kind of ratio, its value on each system."""


def summary(ratios: Ratios) -> Iterator[str]:
    """The least is the worst."""
    for name, found in ratios.items():
        worst, where = min(found)
        mean = geometric_mean(ratio for ratio, _ in found)
        yield f"{name}: {mean:.2f}x, at worst {worst:.2f}x ({where})"
