"""The benchmark's cases that are drawn from a seed."""

import csv
import json
import re

import pytest
from conftest import run
from study import results

FAMILIES = ("dense", "spmv", "spmm", "scatter", "segments", "top_k", "search", "hash")
FAMILIES += ("segmented_sort", "merge", "sets", "partition", "join")
QUICK = ("--backend", "cpu", "--seconds", "0", "--sizes", "100,30000")


def swept(bench, path, *arguments):
    """What was printed, and each case without its times."""
    output = run(bench, "sweep", *arguments, *QUICK, "--csv", path).stdout
    with path.open(newline="") as file:
        keys = ("sweep", "case", "kernel", "input", "n", "nnz")
        return output, [tuple(row[key] for key in keys) for row in csv.DictReader(file)]


def test_every_family_is_drawn_checked_summed_up_and_plotted(bench, tmp_path):
    output, cases = swept(bench, tmp_path / "r.csv", "--seed", "5", "--cases", "40")
    assert {(family, int(number)) for family, number, *_ in cases} == {
        (family, number) for family in FAMILIES for number in range(40)
    }
    assert re.search(r"^scatter .* mean of 40; at worst .*case \d+.*5th percentile", output, re.M)
    report = pytest.importorskip("study.report")
    assert report.main([str(tmp_path / "r.csv"), "--out", str(tmp_path / "report")]) == 0
    assert len(list((tmp_path / "report").glob("*-sweep.png"))) == 1
    assert "<tr><td>scatter_add<td" in (tmp_path / "report/index.html").read_text()


def test_a_fresh_seed_is_printed_and_gives_any_case_again(bench, tmp_path):
    path = tmp_path / "r.csv"
    output, cases = swept(bench, path, "spmm", "top_k", "--cases", "4")
    seed = re.search(r"Seed (\d+)", output)[1]
    for family, number in (("spmm", "3"), ("top_k", "1")):
        _, alone = swept(bench, path, family, "--seed", seed, "--case", number)
        assert alone == [case for case in cases if case[:2] == (family, number)]
    assert swept(bench, path, "spmm", "top_k", "--cases", "4", "--seed", int(seed) + 1)[1] != cases


@pytest.mark.parametrize("arguments", [["sorting"], ["--case", "3"], ["--cases", "0"]])
def test_wrong_usage_exits_with_2(bench, arguments):
    assert run(bench, "sweep", *arguments, status=2).stderr


def test_the_fit_finds_the_weights_that_made_the_times(tmp_path, capsys):
    """The times are made up: a launch of 1 us, and a term that costs each kernel differently."""
    fit_costs = pytest.importorskip("study.fit_costs")
    blank = dict.fromkeys((*results.TEXTS, *results.COUNTS, *results.FIGURES), "0")
    rows = [
        blank
        | {
            "family": "spmv",
            "kernel": f"kernel{kernel}",
            "case": case,
            "median_us": 1 + (kernel + 1) * 1e-3 * size,
            "features": f"kernel={kernel};launch=1;bytes={size}",
        }
        for case in range(60)
        for kernel in range(4)
        for size in [round(100 * 1.1**case * (1 + (case * 7 + kernel * 3) % 4) / (kernel + 1))]
    ]
    path = tmp_path / "r.json"
    path.write_text(json.dumps({"format": "kiln-bench", "version": 1, "records": rows}))
    assert fit_costs.main([str(path)]) == 0
    printed = capsys.readouterr()
    weights = [float(weight) for weight in re.findall(r"bytes = ([^}]+)", printed.out)]
    assert weights == pytest.approx([1e-3, 2e-3, 3e-3, 4e-3], rel=0.05)
    assert "0.0% on average" in printed.err
