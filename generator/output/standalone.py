"""Compiles a user's table into a static library, so that any build system needs just one rule."""

import hashlib
import os
import platform
import shlex
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from .. import paths, toolchain
from ..errors import GeneratorError
from ..ir.model import Table
from . import emit
from .descriptors import symbol


@dataclass(frozen=True)
class Tools:
    cxx: tuple[str, ...]
    nvcc: str | None
    nvcc_host: str
    archs: tuple[int, ...]
    isas: tuple[str, ...]
    include: Path
    jobs: int


@dataclass(frozen=True)
class Job:
    """Commands that turn one source into one object."""

    source: Path
    target: Path
    commands: tuple[list[str], ...]


def _execute(command: list[str]) -> None:
    try:
        result = subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=False
        )
    except OSError as error:
        raise GeneratorError(f"cannot run {command[0]}: {error.strerror}") from None
    if result.returncode != 0:
        raise GeneratorError(f"{shlex.join(command)}\n{result.stdout}{result.stderr}")


def _run(job: Job) -> bool:
    """Skip a job whose source, commands and skeletons are those of its last run."""
    digest = hashlib.sha256(
        repr((emit.interface_version(), job.commands)).encode() + job.source.read_bytes()
    )
    stamp = job.target.with_suffix(".stamp")
    if job.target.exists() and stamp.exists() and stamp.read_bytes() == digest.digest():
        return False
    stamp.unlink(missing_ok=True)
    for command in job.commands:
        _execute(command)
    stamp.write_bytes(digest.digest())
    return True


def _jobs(table: Table, work: Path, tools: Tools) -> Iterator[Job]:
    includes = [f"-I{folder}" for folder in (paths.SOURCES, tools.include, work)]
    x86 = platform.machine() == "x86_64"

    def compile_cpp(source: Path, target: Path, flags: list[str]) -> Job:
        command = [*tools.cxx, "-std=c++20", "-fPIC", *includes, *flags, "-c", str(source)]
        return Job(source, target, ([*command, "-o", str(target)],))

    registry = work / f"{table.namespace}_registry.cpp"
    isa_mask = sum(1 << k for k, isa in enumerate(toolchain.ISA_FLAGS) if isa in tools.isas)
    built_for = [f"-DKILN_WITH_CUDA={int(bool(tools.nvcc))}", f"-DKILN_ISAS={isa_mask}"]
    yield compile_cpp(registry, registry.with_suffix(".o"), built_for)
    for_c = work.parent / f"{table.namespace}_c_functions.cpp"
    yield compile_cpp(for_c, work / f"{for_c.stem}.o", [])
    for row in table.rows:
        unit = work / emit.unit_name(table, row)
        if tools.nvcc:
            source, image, target = (f"{unit}{suffix}" for suffix in (".cu", ".fatbin", ".image.o"))
            nvcc = [
                tools.nvcc,
                *toolchain.host_flags(tools.nvcc_host),
                *toolchain.nvcc_flags(tools.archs),
                includes[0],
                source,
                "-o",
                image,
            ]
            embed = [*tools.cxx, "-c", str(paths.SOURCES / "kernels/embed.S"), "-o", target]
            embed += [
                f"-DKILN_SYMBOL={symbol(table, row.name)}_image",
                f'-DKILN_FILE="{image}"',
            ]
            yield Job(Path(source), Path(target), (nvcc, embed))
    for name, isa in product(emit.sources([table]), tools.isas):
        if name.endswith(".cpu.cpp"):
            built = work / name.replace(".cpu.cpp", f".{isa}.o")
            yield compile_cpp(work / name, built, toolchain.cpu_flags(isa, x86=x86))


def build(table: Table, folder: Path, tools: Tools) -> None:
    """Write the table's headers, libNAMESPACE_patterns.a, and its cases and tests."""
    if table.namespace == "kiln":
        raise GeneratorError(
            f"{table.file_name}: the namespace 'kiln' is taken; give the table its own"
        )
    work = folder / f"{table.namespace}_patterns.work"
    emit.write_files(emit.sources([table]), work)
    emit.write_files(emit.lists(), work / "kiln")  # A checkout has it only in its build folder.
    emit.write_files(emit.headers([table]) | emit.cases([table]) | emit.tests([table]), folder)
    emit.write_files(emit.c_interface([table]), folder)

    jobs = list(_jobs(table, work, tools))
    with ThreadPoolExecutor(tools.jobs) as pool:
        rebuilt = list(pool.map(_run, jobs))

    library = folder / f"lib{table.namespace}_patterns.a"
    if any(rebuilt) or not library.exists():
        archive = work / library.name
        archive.unlink(missing_ok=True)
        _execute([os.environ.get("AR", "ar"), "rcsD", str(archive), *(str(j.target) for j in jobs)])
        archive.replace(library)
    library.touch()
