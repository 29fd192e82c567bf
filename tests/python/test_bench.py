"""kiln-bench as a user runs it."""

import csv
import filecmp
import json
import os
import re
import resource
import shutil
import signal
import statistics
import subprocess

import pytest
from conftest import ROOT, run

HEADING = (
    "family,kernel,type,input,n,nnz,backend,threads,chosen,mean_us,median_us,gflops,gb_per_s,"
    "setup_us,peer,peer_us,speedup"
)
MATRIX = "%%MatrixMarket matrix coordinate real general\n2 3 3\n1 1 0.1\n1 3 2\n2 2 -4\n"
QUICK = ("--backend", "cpu", "--seconds", "0", "--threads", "1")
VERSION_1_COLUMNS = (
    "family,kernel,type,input,n,nnz,backend,threads,chosen,mean_us,median_us,gflops,gb_per_s,"
    "setup_us,peer,peer_us,speedup,mode,read_us,transfer_us,copy_gb_per_s,all_peers_us,device"
)


@pytest.fixture
def matrix(tmp_path):
    path = tmp_path / "a é.mtx"
    path.write_text(MATRIX)
    return path


def records(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_list_shows_family_and_back_ends(bench):
    lines = {line.split()[0]: line.split()[1:] for line in run(bench, "list").stdout.splitlines()}
    assert lines["dot_f32"][0] == "map_reduce"
    assert "cpu" in lines["dot_f32"][1]


def test_multiply_prints_17_digits_even_when_copied_alone(bench, matrix, tmp_path):
    alone = shutil.copy(bench, tmp_path)
    if "libkiln.so" in run("ldd", alone).stdout:
        alone = bench
    assert run(alone, "multiply", matrix, cwd=tmp_path).stdout.split("\n")[1:] == [
        "2 1",
        "2.1000000000000001",
        "-4",
        "",
    ]
    (tmp_path / "x.mtx").write_text("%%MatrixMarket matrix array real general\n3 1\n0\n1\n2\n")
    assert run(alone, "multiply", matrix, tmp_path / "x.mtx", "--format", "hll").stdout.split()[
        -2:
    ] == ["4", "-4"]
    assert "one column or one row" in run(alone, "multiply", matrix, matrix, status=1).stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["frobnicate"],
        ["spmv"],
        ["map", "--sizes", "12q"],
        ["map", "--backend", "tpu"],
        ["scan", "--threads", "0"],
    ],
)
def test_wrong_usage_exits_with_2(bench, arguments):
    assert run(bench, *arguments, status=2).stderr


def test_settings_in_the_environment_are_checked(bench, matrix):
    assert (
        "use cpu or cuda"
        in run(bench, "multiply", matrix, status=1, env={"KILN_BACKEND": "gpu"}).stderr
    )
    wrong_isa = {"KILN_BACKEND": "cpu", "KILN_CPU_ISA": "sse9"}
    assert "use baseline" in run(bench, "multiply", matrix, status=1, env=wrong_isa).stderr
    hidden = {"KILN_BACKEND": "cuda", "CUDA_VISIBLE_DEVICES": ""}
    assert (
        "KILN_BACKEND is cuda, but" in run(bench, "multiply", matrix, status=1, env=hidden).stderr
    )


def test_a_bad_file_is_reported_and_the_rest_still_run(bench, matrix, tmp_path):
    (tmp_path / "0bad.mtx").write_text(MATRIX.replace("-4", "x"))
    result = run(bench, "spmv", tmp_path, *QUICK, status=1, cwd=tmp_path)
    assert "0bad.mtx:5:" in result.stderr
    (path,) = (tmp_path / "results").glob("*.csv")
    assert path.read_text().startswith(HEADING)
    rows = records(path)
    assert {row["input"] for row in rows} == {"a é"}
    assert [row["chosen"] for row in rows].count("1") == 1
    assert float(rows[0]["gflops"]) == pytest.approx(6e-3 / float(rows[0]["mean_us"]), rel=1e-4)
    assert len(json.loads(path.with_suffix(".json").read_text())["records"]) == len(rows)


@pytest.mark.parametrize(
    ("arguments", "family"),
    [
        *(
            ([name, "--sizes", "1k"], name)
            for name in ("map", "reduce", "scan", "select", "sort", "chain")
        ),
        *(
            ([name, "--sizes", "70001"], name)
            for name in ("scatter", "segments", "search", "top_k")
        ),
        (["grid", "--sizes", "1001", "--modes", "launch,graph"], "select"),
        (["hash", "--sizes", "1k", "--types", "u32,u64", "--loads", "0.7"], "hash_miss"),
        (["cg", "synthetic:fem:20k", "synthetic:stencil:20k"], "cg"),
        *(([name, "synthetic:stencil:20k"], name) for name in ("bicgstab", "gmres", "spmm")),
        (["spmv", "synthetic:road:20k", "synthetic:powerlaw:20k", "--types", "f32"], "spmv"),
    ],
)
def test_every_family_is_checked_and_timed(bench, tmp_path, arguments, family):
    run(bench, *arguments, *QUICK, "--csv", tmp_path / "r.csv")
    assert family in {row["family"] for row in records(tmp_path / "r.csv")}


def test_results_are_written_in_version_1(bench, matrix, tmp_path):
    run(bench, "read", matrix, *QUICK, "--csv", "r.csv", "--json", "r.json", cwd=tmp_path)
    assert (tmp_path / "r.csv").read_text().startswith(VERSION_1_COLUMNS)
    document = json.loads((tmp_path / "r.json").read_text())
    assert (document["format"], document["version"]) == ("kiln-bench", 1)
    assert document["records"][0].keys() >= set(VERSION_1_COLUMNS.split(","))


def test_the_unstructured_matrices_have_their_shapes(bench, tmp_path):
    kinds = ("mesh", "shuffled-mesh", "block-mesh", "rmat", "wide", "tall")
    names = [f"synthetic:{kind}:60k" for kind in kinds]
    run(bench, "spmv", *names, "--format", "auto", *QUICK, "--csv", tmp_path / "r.csv")
    rows = dict(zip(kinds, records(tmp_path / "r.csv"), strict=True))
    assert all(40_000 < int(row["nnz"]) < 80_000 for row in rows.values())
    assert rows["mesh"]["nnz"] == rows["shuffled-mesh"]["nnz"]
    assert 100 * int(rows["wide"]["n"]) < int(rows["tall"]["n"])


def test_a_run_ends_with_its_mean_and_its_worst_case(bench, tmp_path):
    path = tmp_path / "r.csv"
    output = run(bench, "scan", "--sizes", "1k,9k", *QUICK, "--csv", path).stdout
    rows = records(path)
    speedups = [float(row["speedup"]) for row in rows]
    mean, count, worst = re.search(r"is (\S+)x .* of (\d+); at worst (\S+)x", output).groups()
    assert int(count) == len(rows)
    assert float(mean) == pytest.approx(statistics.geometric_mean(speedups), abs=0.006)
    assert float(worst) == pytest.approx(min(speedups), abs=0.006)
    assert any(row["spread"] and row["peer_spread"] for row in rows)
    assert all(re.search(r"\d", row["peer"]) for row in rows if row["peer"].startswith("std::"))


def test_a_hostile_name_stays_text(bench, tmp_path):
    name = '=cmd,"x"<b>$\\frac$'
    (tmp_path / f"{name}.mtx").write_text(MATRIX)
    run(bench, "spmv", tmp_path, *QUICK, "--csv", tmp_path / "r.csv", "--json", tmp_path / "r.json")
    assert records(tmp_path / "r.csv")[0]["input"] == "'" + name
    assert json.loads((tmp_path / "r.json").read_text())["records"][0]["input"] == name
    report = pytest.importorskip("study.report")
    assert report.main([str(tmp_path), "--out", str(tmp_path / "report")]) == 0
    page = (tmp_path / "report/index.html").read_text()
    assert "<b>" not in page
    assert page.count("<td>=cmd,&#34;x&#34;&lt;b&gt;") == 1


def test_a_failed_write_is_an_error_and_keeps_the_earlier_file(bench, matrix, tmp_path):
    path = tmp_path / "out/r.csv"
    path.parent.mkdir()
    path.write_text("earlier")
    result = run(
        bench,
        "spmv",
        matrix,
        *QUICK,
        "--csv",
        path,
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert "cannot be written" in result.stderr
    assert [(p.name, p.read_text()) for p in path.parent.iterdir()] == [("r.csv", "earlier")]


def test_two_containers_write_to_one_folder(bench, tmp_path):
    """Each is process 1 of its own namespace."""
    contained = ["unshare", "--map-root-user", "--pid", "--fork"]
    if subprocess.run([*contained, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("this machine allows no process namespaces")
    names = ("stencil", "fem")
    writers = [
        subprocess.Popen([*contained, bench, "write", f"synthetic:{name}:2M", tmp_path / name])
        for name in names
    ]
    assert [writer.wait() for writer in writers] == [0, 0]
    for name in names:
        run(bench, "write", f"synthetic:{name}:2M", tmp_path / "alone")
        assert filecmp.cmp(tmp_path / name, tmp_path / "alone", shallow=False)


def test_an_interrupt_keeps_the_earlier_file_and_what_was_measured(bench, tmp_path):
    path = tmp_path / "r.csv"
    path.write_text("earlier")
    command = [bench, "map", "--sizes", "1M", "--backend", "cpu", "--csv", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if line.startswith("map"))
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 130
    assert path.read_text() == "earlier"
    assert records(tmp_path / "r.incomplete.csv")


@pytest.mark.parametrize(
    "sizes", ["9 9 1000000000000", "1000000000000 9 1", "2000000000 2000000000 1"]
)
def test_a_lying_header_is_refused_within_a_gigabyte(bench, tmp_path, sizes):
    (tmp_path / "m.mtx").write_text(
        f"%%MatrixMarket matrix coordinate real general\n{sizes}\n1 1 1\n"
    )
    result = run(
        bench,
        "multiply",
        tmp_path / "m.mtx",
        "--backend",
        "cpu",
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30)),
    )
    assert "m.mtx:" in result.stderr
    assert "out of memory" not in result.stderr


def test_running_out_of_host_memory_is_a_clear_error(bench, tmp_path):
    result = run(
        bench,
        "map",
        "--sizes",
        "1G",
        "--filter",
        "map_add_f32",
        *QUICK,
        status=1,
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30)),
    )
    assert "out of memory" in result.stderr


def test_the_stand_ins_are_frozen(bench):
    frozen = dict(
        line.split() for line in (ROOT / "tests/stand_in_norms.txt").read_text().splitlines()
    )
    assert len(frozen) == 14
    for name, norm in frozen.items():
        y = run(
            bench, "multiply", f"synthetic:{name}", "--backend", "cpu", "--format", "csr"
        ).stdout.split()[7:]
        assert sum(float(value) ** 2 for value in y) == pytest.approx(float(norm), rel=1e-9)


def test_a_busy_machine_gets_no_speed_up(bench, tmp_path):
    core = ("taskset", "-c", str(min(os.sched_getaffinity(0))))
    case = ("map", "--filter", "map_add_f32", "--sizes", "1k", "--csv", tmp_path / "busy.csv")
    with subprocess.Popen([*core, "sh", "-c", "while :; do :; done"]) as rival:
        try:
            said = run(
                *core, bench, *case, "--backend", "cpu", "--threads", "1", "--seconds", "0.01"
            ).stdout
        finally:
            rival.kill()
    (row,) = records(tmp_path / "busy.csv")
    assert (row["busy"], row["speedup"]) == ("1", "")
    assert float(row["median_us"]) > 0
    assert "too busy" in said
    assert "1 of 1 cases have no speed-up" in said


def test_the_tour_has_each_main_family(bench, tmp_path):
    run(bench, *QUICK, "--csv", tmp_path / "tour.csv")
    families = {row["family"].split("_")[0] for row in records(tmp_path / "tour.csv")}
    assert families == {"map", "reduce", "scan", "select", "sort", "hash", "spmv", "cg"}


def test_a_build_for_the_tour_optimises_the_rows_that_it_lists(bench, tmp_path):
    run("meson", "setup", tmp_path, ROOT, "-Dtour=true", "-Dcuda=disabled", "-Dmpi=disabled")
    commands = json.loads((tmp_path / "compile_commands.json").read_text())
    optimised = {
        re.search(r"([\w.]+)\.cpu\.cpp", entry["file"])[1]
        for entry in commands
        if entry["file"].endswith(".cpu.cpp") and re.findall(r"-O\d", entry["command"])[-1] == "-O3"
    }
    listed = re.findall(r"'(kiln\w*\.\w+)'", (ROOT / "tools/meson.build").read_text())
    assert optimised == set(listed) >= {"kiln.radix_sort", "kiln.spmv"}
