"""Each chart takes one device's records, and gives a figure if they hold anything for it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import geometric_mean

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from .results import Record

mpl.rcParams.update({"text.parse_math": False, "font.size": 9, "axes.axisbelow": True})

KILN, CSR, HLL, PEER = "#c8401e", "#e9a23b", "#2a7fb8", "#555555"


def _axes(title: str, rows: int) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(9, 1.6 + 0.22 * min(rows, 400)), layout="constrained")
    axes = figure.subplots()
    figure.suptitle(title, fontweight="bold")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e6e6")
    return figure, axes


def _label_rows(axes: Axes, labels: Sequence[str], quantity: str, *, log: bool = False) -> None:
    axes.set_yticks(range(len(labels)), [label[:70] for label in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.set_xlabel(quantity)
    if log:
        axes.set_xscale("log")
        low, high = axes.get_xlim()
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())


def _at_most_threads(records: Iterable[Record]) -> list[Record]:
    records = list(records)
    most = max((r.threads for r in records), default=0)
    return [r for r in records if r.threads == most]


def _products(records: Sequence[Record]) -> dict[str, list[Record]]:
    """Warm f64 products on all threads, by matrix, the smallest first: launches, or else graphs."""
    products = [r for r in records if (r.family, r.type) == ("spmv", "f64") and r.nnz]
    mode = "launch" if any(r.mode == "launch" for r in products) else "graph"
    wanted = (r for r in products if r.mode == mode)
    by_matrix: dict[str, list[Record]] = defaultdict(list)
    for record in sorted(_at_most_threads(wanted), key=lambda r: r.nnz):
        by_matrix[record.input].append(record)
    return by_matrix


def _dots(axes: Axes, values: Sequence[float | None], label: str, color: str, marker: str) -> None:
    if points := [(value, row) for row, value in enumerate(values) if value]:
        axes.plot(*zip(*points, strict=True), marker, color=color, label=label, markersize=6)


def _best(records: Iterable[Record], holds: Callable[[Record], object]) -> float | None:
    return max((r.gflops() for r in records if holds(r)), default=None)


def gflops_by_matrix(records: Sequence[Record]) -> Figure | None:
    if not (matrices := _products(records)):
        return None
    figure, axes = _axes(f"SpMV f64 by matrix and format, {records[0].device}", len(matrices))
    groups = matrices.values()
    _dots(
        axes,
        [g[0].gflops(g[0].peer_us) if g[0].peer_us else None for g in groups],
        "fastest peer",
        PEER,
        "x",
    )
    _dots(axes, [_best(g, lambda r: "_csr" in r.kernel) for g in groups], "best CSR", CSR, "s")
    _dots(axes, [_best(g, lambda r: "_hll" in r.kernel) for g in groups], "best HLL", HLL, "^")
    _dots(axes, [_best(g, lambda r: r.chosen) for g in groups], "kiln's choice", KILN, ".")
    _label_rows(axes, list(matrices), "GFLOPS", log=True)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def _bars(
    title: str, values: dict[str, float], quantity: str, unit: str, line: float
) -> Figure | None:
    if not values:
        return None
    figure, axes = _axes(title, len(values))
    bars = axes.barh(range(len(values)), list(values.values()), color=KILN, height=0.7)
    axes.bar_label(
        bars, [f"{value:.{2 if line == 1 else 0}f}{unit}" for value in values.values()], padding=3
    )
    axes.axvline(line, color="black", linewidth=1)
    axes.margins(x=0.08)
    _label_rows(axes, list(values), quantity)
    return figure


def speedup_by_matrix(records: Sequence[Record]) -> Figure | None:
    chosen = {
        r.input: r.speedup for g in _products(records).values() for r in g if r.chosen and r.peer_us
    }
    title = f"SpMV f64, kiln's own choice, {records[0].device}"
    return _bars(title, chosen, "speed-up over the fastest peer (smallest matrix first)", "x", 1)


def share_of_bandwidth(records: Sequence[Record]) -> Figure | None:
    chosen = (r for g in _products(records).values() for r in g if r.chosen and r.copy_gb_per_s)
    shares = {r.input: 100 * r.gb_per_s / r.copy_gb_per_s for r in chosen}
    quantity = "bytes of the matrix, x and y, as a share of copy bandwidth (a cache can pass 100%)"
    return _bars(f"SpMV f64 against the ceiling, {records[0].device}", shares, quantity, "%", 100)


def hack_size(records: Sequence[Record]) -> Figure | None:
    rates: dict[str, dict[int, float]] = defaultdict(dict)
    for name, group in _products(records).items():
        for record in group:
            if match := re.search(r"_hll(\d+)", record.kernel):
                rates[name][int(match[1])] = max(rates[name].get(int(match[1]), 0), record.gflops())
    sizes = sorted({size for rate in rates.values() for size in rate})
    if len(sizes) < 2:
        return None
    figure, axes = _axes(f"The effect of hack size, {records[0].device}", len(rates))
    for k, size in enumerate(sizes):
        relative = [100 * rate.get(size, 0) / max(rate.values()) for rate in rates.values()]
        _dots(axes, relative, f"hacks of {size}", f"C{k}", "s^o"[k % 3])
    _label_rows(axes, list(rates), "percent of the matrix's best hack size")
    figure.legend(loc="outside lower center", ncols=len(sizes), frameon=False)
    return figure


def speedup_by_threads(records: Sequence[Record]) -> Figure | None:
    times: dict[tuple[object, ...], dict[int, float]] = defaultdict(dict)
    for r in records:
        if r.threads and r.chosen and not r.ranks:
            times[r.family, r.kernel, r.type, r.input, r.n, r.mode][r.threads] = r.median_us
    gains: dict[object, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for (family, *_), by_threads in times.items():
        for threads, time in by_threads.items() if 1 in by_threads and len(by_threads) > 1 else ():
            gains[family][threads].append(by_threads[1] / time)
    if not gains:
        return None
    figure, axes = _axes(f"Speed-up by threads, {records[0].device}", 14)
    for family, by_count in gains.items():
        counts = sorted(by_count)
        axes.plot(counts, [geometric_mean(by_count[c]) for c in counts], "o-", label=str(family))
    axes.set_xticks(sorted({count for by_count in gains.values() for count in by_count}))
    axes.set(
        xlabel="threads", ylabel="over one thread, geometric mean of the cases", ylim=(0, None)
    )
    axes.legend(frameon=False)
    return figure


def _size(n: int) -> str:
    return f"2^{n.bit_length() - 1}" if n.bit_count() == 1 else f"{n:,}"


MODE_LABELS = {"launch": "", "host": "to the host"}


def other_families(records: Sequence[Record]) -> Figure | None:
    values: dict[str, float] = {}
    for family in dict.fromkeys(r.family for r in records if r.family != "spmv" and not r.ranks):
        for r in _at_most_threads(
            r for r in records if r.family == family and r.chosen and r.peer_us
        ):
            name = f"{r.family} {r.type}" if family.startswith("hash") else r.kernel
            detail = r.input if r.nnz else r.input.removeprefix("synthetic").strip()
            parts = (name, _size(r.n), detail, MODE_LABELS.get(r.mode, r.mode))
            values[", ".join(part for part in parts if part)] = r.speedup
    return _bars(
        f"The other families, {records[0].device}", values, "speed-up over the fastest peer", "x", 1
    )


def convergence(records: Sequence[Record]) -> Figure | None:
    if not (solves := [r for r in records if r.history]):
        return None
    figure, axes = _axes(f"Convergence, {records[0].device}", max(14, len(solves)))
    curves = [axes.semilogy(*zip(*r.history, strict=True))[0] for r in solves]
    axes.set_xlabel("iteration")
    axes.set_ylabel("the method's residual, relative to b")
    labels = [f"{r.input[:40]}, {r.kernel}" for r in solves]
    figure.legend(curves, labels, loc="outside right center", frameon=False)
    return figure


def _scaling(records: Sequence[Record], mode: str, quantity: str) -> Figure | None:
    """Entries for each second, against those of the same case on its fewest ranks."""
    cases: dict[str, dict[int, Record]] = defaultdict(dict)
    for r in sorted((r for r in records if r.mode == mode and r.nnz), key=lambda r: r.ranks):
        threads = f", {r.threads} thr." if r.threads else ""
        cases[f"{r.input[:40]}, {r.family}{threads}"][r.ranks] = r
    if not (cases := {name: runs for name, runs in cases.items() if len(runs) > 1}):
        return None
    figure, axes = _axes(f"{mode.title()} scaling, {records[0].device}", max(14, len(cases)))
    curves = []
    for runs in cases.values():
        rates = [r.gflops() / (r.ranks if mode == "weak" else 1) for r in runs.values()]
        curves += axes.plot(list(runs), [rate / rates[0] for rate in rates], "o-")
    counts = sorted({ranks for runs in cases.values() for ranks in runs})
    axes.set_xscale("log", base=2)
    axes.set_xticks(counts, [str(count) for count in counts])
    axes.set(xlabel="ranks", ylabel=quantity, ylim=(0, None))
    figure.legend(curves, list(cases), loc="outside right center", frameon=False)
    return figure


def strong_scaling(records: Sequence[Record]) -> Figure | None:
    return _scaling(records, "strong", "speed-up over the fewest ranks")


def weak_scaling(records: Sequence[Record]) -> Figure | None:
    return _scaling(records, "weak", "rate of one rank, over that on the fewest ranks")


CHARTS = (
    speedup_by_matrix,
    gflops_by_matrix,
    share_of_bandwidth,
    hack_size,
    speedup_by_threads,
    other_families,
    convergence,
    strong_scaling,
    weak_scaling,
)
