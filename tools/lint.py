"""Runs every linter over the whole tree. clang-tidy takes its flags from a build folder."""

import json
import os
import re
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ("bench", "examples", "harness", "python", "src", "tests")
TIDY = "clang-tidy-22"  # Earlier ones spend half of their time in the standard headers.
SUFFIXES = (".c", ".h", ".cpp", ".hpp", ".cu", ".cuh")


def passes(command: list[str]) -> bool:
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(f"{command[0]} found this:\n{result.stdout}{result.stderr}", flush=True)
    return result.returncode == 0


def tidy_commands(build: Path, sources: list[Path]) -> list[list[str]]:
    """A file that this build leaves out borrows the flags of its neighbours."""
    entries = json.loads((build / "compile_commands.json").read_text("utf-8"))
    first_of_each = {entry["file"]: entry for entry in reversed(entries)}
    for entry in entries:  # Without the precompiled header, a missing include shows too.
        entry["command"] = re.sub(r" -fpch-preprocess| -include(-pch)? \S+", "", entry["command"])
    database = build / "lint"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(first_of_each.values())))
    has_cuda = any(name.endswith("cuda_gpu.cpp") for name in first_of_each)
    needs_cuda = ("cuda_gpu.cpp", "driver.cpp", "stand_in_driver.cpp", "driver_faults.cpp")
    tables = (
        "examples/jobs.toml",
        "tests/consumer/mine.toml",
        "tests/recorded/own.toml",
    )
    generate = [sys.executable, "tools/kiln-gen", "generate", "headers", *tables]
    subprocess.run([*generate, "--out", str(database)], cwd=ROOT, check=True)
    nanobind = Path(str(resources.files("nanobind")))
    folders = (nanobind / "include", sysconfig.get_path("include"))
    includes = [f"--extra-arg=-I{database}", *(f"--extra-arg=-isystem{f}" for f in folders)]
    clang = subprocess.check_output(["clang++", "-print-resource-dir"], text=True).strip()
    includes.append(f"--extra-arg=-idirafter{clang}/include")  # For omp.h.
    includes.append("--extra-arg=-Wno-deprecated-declarations")  # libstdc++ 12 trips over its own.
    return [
        [TIDY, "--quiet", f"-p={database}", *includes, f"--extra-arg=-I{ROOT}", str(path)]
        for path in sources
        if path.suffix == ".cpp" and (has_cuda or path.name not in needs_cuda)
    ]


def main(build: Path) -> int:
    sources = sorted(
        p for folder in FOLDERS for p in (ROOT / folder).rglob("*") if p.suffix in SUFFIXES
    )
    commands = [
        ["clang-format", "--dry-run", "--Werror", *map(str, sources)],
        ["ruff", "check", "."],
        ["ruff", "format", "--check", "."],
        ["mypy"],
        *tidy_commands(build, sources),
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, commands))
    print(f"lint: {results.count(False)} of {len(results)} checks found something")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
