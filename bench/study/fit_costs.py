"""Fits the sparse cost model to sweeps, and prints src/families/spmv/host/cost_weights.hpp.

The files come from `kiln-bench sweep spmv --all-layouts` on one GPU. How far the model's choices
are from the best layouts goes to standard error.
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from .results import Record, ResultsError, load

Floats = NDArray[np.float64]
KERNELS = ("csr_lanes", "csr_balanced", "hll", "hll_staged")
"""As `ProductKernel`."""


class Measurements:
    """One for each layout of each matrix that the model describes."""

    def __init__(self, records: list[Record]) -> None:
        cases: dict[tuple[int, int], list[Record]] = defaultdict(list)
        for record in records:
            if record.family == "spmv":
                cases[record.drawn_as].append(record)
        known = [(k, r) for k, case in enumerate(cases.values()) for r in case if r.features]
        if not known:
            raise ResultsError("there are no terms; run a sweep with --all-layouts on a GPU")
        self.names = [name for name, _ in known[0][1].features[1:]]
        table = np.array([[value for _, value in r.features] for _, r in known])
        self.kernel, self.terms = table[:, 0].astype(int), table[:, 1:]
        self.case = np.array([k for k, _ in known])
        self.time = np.array([r.median_us for _, r in known])
        self.best = np.array([min(r.median_us for r in case) for case in cases.values()])

    def predicted(self, weights: Floats) -> Floats:
        times = self.terms * np.abs(weights)[self.kernel]
        return np.asarray(times[:, 0] + np.linalg.norm(times[:, 1:], axis=1))

    def fit(self) -> Floats:
        """What counts is the order among a matrix's faster layouts. So slow ones weigh little, and
        most of an error that all layouts of a matrix share is forgiven."""
        care = (self.best[self.case] / self.time) ** 2
        unit = 1 / np.maximum((self.terms / self.time[:, None])[care > 0.1].max(axis=0), 1e-9)

        def errors(scaled: Floats) -> Floats:
            error = np.log(self.predicted(scaled.reshape(len(KERNELS), -1) * unit) / self.time)
            shared = np.bincount(self.case, error * care) / np.bincount(self.case, care)
            return np.concatenate([(error - 0.8 * shared[self.case]) * care, 0.01 * scaled])

        is_used = [self.terms[self.kernel == k].any(axis=0) for k in range(len(KERNELS))]
        start = 0.3 * np.ravel(is_used)
        scaled = np.abs(least_squares(errors, start, loss="soft_l1", f_scale=0.1).x)
        return np.asarray(np.where(scaled < 0.02, 0, scaled).reshape(len(KERNELS), -1) * unit)

    def regrets(self, weights: Floats) -> Floats:
        """For each matrix: the time of the model's choice, over that of the best layout."""
        order = np.lexsort((self.predicted(weights), self.case))
        chosen = order[np.unique(self.case[order], return_index=True)[1]]
        return np.asarray(self.time[chosen] / self.best[self.case[chosen]])


def header(names: list[str], weights: Floats, device: str) -> str:
    rows = (
        ", ".join(f".{name} = {weight:.3g}" for name, weight in zip(names, row, strict=True))
        for row in weights
    )
    return "\n".join(
        [
            "// Microseconds for one unit of each term of cost.hpp, as bench/study/fit_costs.py",
            f"// fitted them on an {device.partition(' (')[0]}.",
            "#pragma once\n",
            '#include "families/spmv/host/cost.hpp"\n',
            "namespace kiln::detail {\n",
            "inline constexpr CostTerms cost_weights[] = {",
            *(f"    // {name}\n    {{{row}}}," for name, row in zip(KERNELS, rows, strict=True)),
            "};\n",
            "}  // namespace kiln::detail",
        ]
    )


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    try:
        records = load(parser.parse_args(argv).files)
        measured = Measurements(records)
    except ResultsError as error:
        print(f"fit_costs: {error}", file=sys.stderr)
        return 1
    weights = measured.fit()
    print(header(measured.names, weights, records[0].device))
    loss = measured.regrets(weights) - 1
    print(
        f"{len(loss)} matrices: {loss.mean():.1%} on average, {loss.max():.0%} at worst",
        file=sys.stderr,
    )
    return 0


if __name__ == "__main__":
    sys.exit(main())
