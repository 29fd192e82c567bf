"""The first release's program, table and command lines. Never edit this file to make it pass."""

import csv
import json
import sys

import pytest
from conftest import ROOT, run

TABLE = ROOT / "tests/compatibility/table.toml"
MATRIX = ROOT / "examples/poisson.mtx"
KILN_GEN = (sys.executable, ROOT / "tools/kiln-gen")
COLUMNS = (
    "family,kernel,type,input,n,nnz,backend,threads,chosen,mean_us,median_us,gflops,gb_per_s,"
    "setup_us,peer,peer_us,speedup,mode,read_us,transfer_us,copy_gb_per_s,all_peers_us,device"
)


def test_the_program_runs_with_its_table(build, tmp_path):
    settings = ("--settings", build / "tools/build_settings.json", "--hack-sizes", "32")
    tools = ("--cxx", "c++", "--cuda-archs", "none")
    run(*KILN_GEN, "build", TABLE, "--out", tmp_path, *settings, *tools)
    for name in ("released_patterns.hpp", "released_cases.cpp", "released_tests.cpp"):
        assert (tmp_path / name).exists()
    includes = (f"-I{folder}" for folder in (tmp_path, ROOT / "src/include", build / "src/include"))
    libraries = (f"-L{build}/src", f"-Wl,-rpath,{build}/src", "-lkiln", "-fopenmp", "-lz", "-ldl")
    sources = (TABLE.with_name("program.cpp"), "libreleased_patterns.a")
    run("c++", "-std=c++20", *includes, *sources, *libraries, "-o", "program", cwd=tmp_path)
    run("./program", cwd=tmp_path)
    environment = {
        "KILN_BACKEND": "cpu",
        "KILN_CPU_ISA": "baseline",
        "KILN_JIT": "off",
        "KILN_RECORD": "recorded.toml",
        "KILN_CACHE_DIR": "cache",
        "KILN_NVRTC": "absent",
        "OMP_NUM_THREADS": "2",
    }
    run("./program", cwd=tmp_path, env=environment)
    assert "[map.chain_" in (tmp_path / "recorded.toml").read_text()


def test_the_commands_of_kiln_gen(tmp_path):
    assert run(*KILN_GEN, "--version").stdout.startswith("kiln-gen ")
    assert "14 rows" in run(*KILN_GEN, "check", TABLE, "--hack-sizes=16").stdout
    assert "kiln_dot_f32" in run(*KILN_GEN, "show", "dot").stdout
    assert "kiln_ramp_f64" in run(*KILN_GEN, "show", "ramp", TABLE).stdout
    assert run(*KILN_GEN, "namespace", TABLE).stdout == "released\n"
    assert "sm_80" in run(*KILN_GEN, "plan", TABLE, "--cuda-archs=80").stdout
    for part, name in {
        "headers": "released_patterns.hpp",
        "library-headers": "released_patterns.hpp",
        "library-sources": "released.ramp.cu",
        "cases": "released_cases.cpp",
        "tests": "released_tests.cpp",
    }.items():
        run(*KILN_GEN, "generate", part, TABLE, "--out", tmp_path / part)
        assert (tmp_path / part / name).exists()
    (tmp_path / "t.toml").write_text('version = 1\nnamespace = "t"\n[map.f]\nexpr = "i"')
    run(*KILN_GEN, "build", "t.toml", "--out", ".", "--nvcc", "none", cwd=tmp_path)
    assert (tmp_path / "libt_patterns.a").exists()


def test_the_keys_of_kilns_own_table(tmp_path):
    (tmp_path / "own.toml").write_text(
        'version = 1\nnamespace = "kiln"\n[sort.radix_sort]\ntypes = ["u32", "f32", "u64", "f64"]\n'
        '[hash.hash_map]\nprobing = ["linear", "quadratic", "double"]\n'
        'hash = ["murmur", "prime_mod"]\nbucket = [1, 2, 4, 8]\n'
    )
    assert "2 rows, 60 kernels" in run(*KILN_GEN, "check", tmp_path / "own.toml").stdout


def test_the_meson_options(build):
    options = json.loads((build / "meson-info/intro-buildoptions.json").read_text())
    kinds = {option["name"]: option["type"] for option in options}
    assert kinds.items() >= {"gpu_archs": "string", "hack_sizes": "string"}.items()
    assert kinds.items() >= {"patterns": "array", "require_gpu": "boolean"}.items()
    assert kinds.keys() >= {"cuda", "peers", "bench", "tests"}


@pytest.mark.parametrize(
    ("family", "arguments"),
    [
        ("map", "map --sizes 1k --filter map_add --types f32,i32"),
        ("reduce", "reduce --sizes 1000,2k --filter dot_f64"),
        ("scan", "scan --sizes 1e3 --filter exclusive_scan --types u64"),
        ("select", "select --sizes 1k --filter select_*"),
        ("sort", "sort --sizes 1k --types u32"),
        ("chain", "chain --sizes 1k"),
        ("hash", "hash --sizes 1k --loads 0.5 --keys random,sequential,multiples --filter *r_4"),
        ("spmv", "spmv MATRIX synthetic:road:2k --format hll --hack-size 32 --modes launch"),
        ("cg", "cg MATRIX --format csr"),
        ("read", "read MATRIX"),
    ],
)
def test_the_timing_commands_of_kiln_bench(bench, tmp_path, family, arguments):
    words = [MATRIX if word == "MATRIX" else word for word in arguments.split()]
    general = ("--backend", "cpu", "--seconds", "0", "--threads", "1,2")
    run(bench, *words, *general, "--csv", "r.csv", "--json", "r.json", cwd=tmp_path)
    lines = (tmp_path / "r.csv").read_text().splitlines()
    assert lines[0].startswith(COLUMNS)
    assert {row["family"].split("_")[0] for row in csv.DictReader(lines)} == {family}
    document = json.loads((tmp_path / "r.json").read_text())
    assert (document["format"], document["version"]) == ("kiln-bench", 1)
    assert document["records"][0].keys() >= set(COLUMNS.split(","))


def test_the_other_commands_of_kiln_bench(bench, tmp_path):
    assert run(bench, "--version").stdout.startswith("kiln-bench ")
    listed = [line.split()[:2] for line in run(bench, "list").stdout.splitlines()]
    assert ["dot_f32", "map_reduce"] in listed
    run(bench, "write", MATRIX, tmp_path / "A.mtx")
    ones = run(bench, "multiply", tmp_path / "A.mtx", "--format", "auto").stdout
    (tmp_path / "x.mtx").write_text(ones)
    assert ones.startswith("%%MatrixMarket matrix array real general")
    assert run(bench, "multiply", tmp_path / "A.mtx", tmp_path / "x.mtx").stdout != ones
