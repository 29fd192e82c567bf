"""The cases of a sweep: speed-up against size, as a panel and a table for each family."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from statistics import geometric_mean

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, LogLocator, NullFormatter

from .results import Record

COLUMNS = 2
BANDS = {"Under 10^4": 0, "10^4 to 10^6": 10**4, "10^6 to 10^7": 10**6, "From 10^7": 10**7}
"""The ranges of sizes in a table, each with its least."""


def _job(record: Record) -> str:
    """What tells a family's cases apart: their row, or else their type."""
    if record.family in ("spmv", "spmm", "top_k", "search", "partition", "join"):
        return record.type
    if record.family in ("scatter", "segments", "segmented_sort", "merge", "sets"):
        return record.kernel.removesuffix(f"_{record.type}")
    return record.family


def _panel(axes: Axes, family: str, cases: list[Record]) -> None:
    for job in sorted({_job(r) for r in cases}):
        points = [(r.nnz or r.n, r.speedup) for r in cases if _job(r) == job]
        axes.loglog(*zip(*points, strict=True), "o", markersize=3.5, label=job)
    speedups = [r.speedup for r in cases]
    axes.axhline(1, color="black", linewidth=1)
    axes.set_title(f"{family}: mean {geometric_mean(speedups):.2f}x, worst {min(speedups):.2f}x")
    axes.set_xlabel("entries" if cases[0].nnz else "elements")
    axes.xaxis.set_major_formatter(EngFormatter())
    steps = (1, 1.5, 2, 3, 5) if max(speedups) < 12 * min(speedups) else (1, 3)
    axes.yaxis.set_major_locator(LogLocator(subs=steps))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}x"))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e6e6")
    axes.legend(fontsize=7, handletextpad=0.1)


def _families(records: Sequence[Record]) -> dict[str, list[Record]]:
    drawn = [r for r in records if r.sweep and r.chosen and r.peer_us]
    most_threads = max((r.threads for r in drawn), default=0)
    families: dict[str, list[Record]] = defaultdict(list)
    for r in drawn:
        if r.threads == most_threads:
            families[r.family if r.family == "min_plus" else r.sweep].append(r)
    return families


def tables(records: Sequence[Record]) -> dict[str, dict[str, list[float | None]]]:
    """For each family and job, the geometric mean in each of `BANDS`."""

    def row(cases: list[Record]) -> list[float | None]:
        bands: list[list[float]] = [[] for _ in BANDS]
        for r in cases:
            bands[bisect_right([*BANDS.values()], r.nnz or r.n) - 1].append(r.speedup)
        return [geometric_mean(speedups) if speedups else None for speedups in bands]

    return {
        family: {
            job: row([r for r in cases if _job(r) == job]) for job in sorted({*map(_job, cases)})
        }
        for family, cases in _families(records).items()
    }


def sweep(records: Sequence[Record]) -> Figure | None:
    if not (families := _families(records)):
        return None
    rows = -(-len(families) // COLUMNS)
    figure = Figure(figsize=(9, 0.5 + 2.6 * rows), layout="constrained")
    figure.suptitle(f"Speed-up over the fastest peer, {records[0].device}", fontweight="bold")
    for place, (family, cases) in enumerate(families.items(), 1):
        _panel(figure.add_subplot(rows, COLUMNS, place), family, cases)
    return figure
