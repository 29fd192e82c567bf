"""Builds the wheel, and runs the package's own tests on it."""

import os
import re
import shlex
import shutil
import sys

import pytest
from conftest import QUICK_CXX, ROOT, need, run
from following import follow

HAS_MPI = bool(shutil.which("mpicxx") and shutil.which("mpirun"))


@pytest.fixture(scope="module")
def wheel(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    has_gpu = bool(shutil.which("nvidia-smi"))
    options = ["-Dthis_machine=true", "-Dcpu_isa=baseline", "-Dhack_sizes=16,32", "-Dwerror=true"]
    options += ["-Doptimization=0"]
    options += [] if has_gpu else ["-Dcuda=disabled"]
    options += ["-Dmpi=enabled"] if HAS_MPI else []
    settings = [f"--config-settings=setup-args={option}" for option in options]
    quickly = {"CXX": shlex.quote(str(QUICK_CXX))}
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", *settings, ROOT, cwd=folder, env=quickly)
    return next(folder.glob("kiln-*.whl"))


def run_its_tests(python, folder, **environment):
    shutil.copytree(ROOT / "python/tests", folder / "tests")
    environment |= {"KILN_ON_RANKS": str(ROOT / "tools/on-ranks")} if HAS_MPI else {}
    print(run(python, "-m", "pytest", "-q", "tests", cwd=folder, env=environment).stdout)


def test_beside_pytorch_and_cupy(wheel, tmp_path):
    """They take gigabytes, so they are the developer's to install."""
    if not (python := os.environ.get("KILN_ARRAY_PYTHON")):
        reason = "KILN_ARRAY_PYTHON names no Python with PyTorch, CuPy and JAX"
        assert os.environ.get("KILN_REQUIRE_GPU") != "1", reason
        pytest.skip(reason)
    run(python, "-m", "pip", "install", "--no-deps", "--target", tmp_path / "site", wheel)
    run_its_tests(python, tmp_path, PYTHONPATH=str(tmp_path / "site"))
    for page in ("docs/tutorials/numpy.md", "docs/tutorials/pde.md"):
        follow(ROOT / page, tmp_path, ("python",), python, {"PYTHONPATH": str(tmp_path / "site")})


def test_in_a_clean_environment(wheel, tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "clean")
    python = tmp_path / "clean/bin/python"
    wanted = [f"-r{ROOT}/tools/requirements/{group}.txt" for group in ("test", "arrays")]
    run(python, "-m", "pip", "install", "--no-compile", wheel, *wanted)
    run_its_tests(python, tmp_path, KILN_REQUIRE_GPU="0")

    for page in ("README.md", "docs/tutorials/numpy.md", "docs/tutorials/pde.md"):
        # This environment has no PyTorch for the tutorial's steps on a GPU.
        follow(ROOT / page, tmp_path, ("python",), python, {"CUDA_VISIBLE_DEVICES": ""})

    pages = sorted(ROOT.glob("docs/*.md"))
    blocks = [
        b for page in pages for b in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    ]
    alone = [block for block in blocks if "torch" not in block and "kiln.mpi" not in block]
    (tmp_path / "docs.py").write_text("\n".join(alone))
    run(python, "docs.py", cwd=tmp_path)
    if HAS_MPI:
        (tmp_path / "ranks.py").write_text("\n".join(b for b in blocks if "kiln.mpi" in b))
        run(ROOT / "tools/on-ranks", 3, python, "ranks.py", cwd=tmp_path)
        small = ("porous2d", "elasticity3d", "--seed", 1, "--unknowns", 4000, 4000, "--repeats", 1)
        benchmark = (
            python,
            "-B",
            "-m",
            "solving.on_ranks",
            *small,
            "--alone",
            "--shuffle",
            "--model",
        )
        said = run(ROOT / "tools/on-ranks", 3, *benchmark, cwd=ROOT / "bench").stdout
        assert "iterations in one process over those here: 1.00x" in said


def test_a_type_checker_sees_a_fused_functions_signature(tmp_path):
    need("mypy")
    (tmp_path / "use.py").write_text(
        "import kiln\n"
        "@kiln.fuse\n"
        "def scaled(x: list[int], factor: float = 2.0) -> str: return ''\n"
        "reveal_type(scaled([1], factor=3.0))\n"
        "scaled([1], out=[0])\n"
        "scaled([1], fator=3.0)\n"
    )
    options = ("--follow-imports=silent", "--ignore-missing-imports", "use.py")
    said = run("mypy", *options, cwd=tmp_path, env={"MYPYPATH": str(ROOT / "python")}, status=1)
    assert re.search(r'use.py:4: note: Revealed type is "(builtins.)?str"', said.stdout)
    assert re.findall(r"use.py:(\d+): error", said.stdout) == ["6"]
