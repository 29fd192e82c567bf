"""The example and the benchmark under mpirun, and the tests of ranks with a second MPI."""

import csv
import os
import re
import shutil

import pytest
from conftest import ROOT, library_flags, run
from study import report

ON_RANKS = ROOT / "tools/on-ranks"
MATRIX = ROOT / "examples/poisson.mtx"


@pytest.fixture(scope="module", autouse=True)
def example(build):
    if not (build / "examples/solve_on_ranks").exists():
        pytest.skip("this build has no MPI")
    return build / "examples/solve_on_ranks"


def test_the_example_gives_one_solution_on_any_count_of_ranks(example):
    lines = [run(ON_RANKS, ranks, example, MATRIX).stdout for ranks in (1, 3)]
    assert all(line.startswith("converged") for line in lines)
    assert lines[0].partition(";")[2] == lines[1].partition(";")[2]
    assert "rank 0: absent.mtx: cannot" in run(ON_RANKS, 3, example, "absent.mtx", status=1).stderr


@pytest.mark.parametrize("binding", ["false", "close"])
@pytest.mark.parametrize("ranks", [1, 2])
def test_a_rank_takes_its_share_of_the_machine(build, monkeypatch, ranks, binding):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    said = run(ON_RANKS, ranks, build / "tests/mpi/machine", env={"OMP_PROC_BIND": binding}).stdout
    share = max(len(os.sched_getaffinity(0)) // ranks, 1)
    expected = [f"place {place}, threads {share}, level kept" for place in range(ranks)]
    assert sorted(said.splitlines()) == expected


def test_the_benchmark_and_its_charts(bench, tmp_path):
    for ranks in (1, 2):
        for name, arguments in {
            "strong": (MATRIX, "synthetic:fem:20k", "--beside-one-process"),
            "weak": ("synthetic:stencil:20k", "--weak"),
        }.items():
            options = ("--seconds", "0", "--backend", "cpu", "--csv", f"{name}{ranks}.csv")
            run(ON_RANKS, ranks, bench, "mpi", *arguments, *options, cwd=tmp_path)

    def rows(name):
        return list(csv.DictReader((tmp_path / name).read_text().splitlines()))

    assert [row["family"] for row in rows("weak2.csv")] == ["mpi_spmv", "mpi_cg", "mpi_cg_one"]
    assert 1.7 < int(rows("weak2.csv")[0]["nnz"]) / int(rows("weak1.csv")[0]["nnz"]) < 2.3
    assert {(row["ranks"], row["ghosts"]) for row in rows("strong1.csv")} == {("1", "0")}
    assert all("one process=" in row["all_peers_us"] for row in rows("strong2.csv"))
    assert report.main([str(tmp_path), "--out", str(tmp_path / "report")]) == 0
    page = (tmp_path / "report/index.html").read_text()
    assert "Strong scaling" in page
    assert "Weak scaling" in page


def test_the_benchmark_names_a_bad_input_once(bench, tmp_path):
    result = run(ON_RANKS, 2, bench, "mpi", "absent.mtx", cwd=tmp_path, status=1)
    assert result.stderr.count("cannot be opened") == 1


def test_with_mpich(build, tmp_path):
    if not (shutil.which("mpicxx.mpich") and shutil.which("mpirun.mpich")):
        pytest.skip("MPICH is not installed")
    sources = [*ROOT.glob("src/mpi/*.cpp"), *ROOT.glob("tests/mpi/*.cpp")]
    sources.remove(ROOT / "tests/mpi/machine.cpp")  # A program of its own.
    folders = (ROOT, ROOT / "src", ROOT / "src/include", ROOT / "src/mpi/include")
    includes = [f"-I{folder}" for folder in (*folders, build / "src/include")]
    libraries = (f"-L{build}/harness", "-lkiln-testing", "-lkiln-harness", *library_flags(build))
    flags = ("-std=c++20", "-DMPICH_SKIP_MPICXX", "-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS")
    # As one source, which compiles in a fraction of the time.
    (tmp_path / "all.cpp").write_text("".join(f'#include "{path}"\n' for path in sorted(sources)))
    run("mpicxx.mpich", *flags, *includes, "all.cpp", *libraries, cwd=tmp_path)
    environment = {"MPIRUN": "mpirun.mpich", "OMP_NUM_THREADS": "1"}
    for ranks in (1, 2, 3, 7):
        program = (tmp_path / "a.out", "-tce=*[cuda]")
        output = run(ON_RANKS, ranks, *program, env=environment, timeout=600).stdout
        assert len(re.findall(r"(?m)^[1-9]\d+ passed, 0 failed", output)) == ranks
