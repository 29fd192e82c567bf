"""From a row's description to its kernel, through the disk cache and a compiler."""

import importlib
import json
import os
import shlex
import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from . import _native
from ._laws import check_laws

Description = dict[str, Any]

_loaded: dict[str, tuple[_native.Kernel, list[Description]]] = {}
"""A kernel is never unloaded, so a function that is defined again must find the one it had."""


def generator() -> Any:
    """generator/at_run_time.py. Importing it takes longer than loading a cached kernel."""
    return importlib.import_module("kiln._share.generator.at_run_time")


@cache
def _identity(path: str) -> str:
    """It changes with every build or installation of that file."""
    status = Path(path).stat()
    return f"{Path(path).resolve()} {status.st_size} {status.st_mtime_ns}"


def _cached(key: list[object], make: Callable[[], bytes]) -> bytes:
    text = json.dumps([_identity(_native.__file__), *key])
    if not (content := _native.cache_load(text)):
        _native.cache_store(text, content := make())
    return content


def cpu_compiler() -> list[str]:
    return shlex.split(os.environ.get("CXX") or "c++")


def _compiled(description: Description, source: str, flags: list[str], *objects: bytes) -> bytes:
    """Compiles the source with the host's compiler, and gives the output file's bytes."""
    import subprocess
    import tempfile

    compiler = cpu_compiler()
    if not shutil.which(compiler[0]):
        raise _native.Error(
            f"{description['row']} needs a C++20 compiler to run on the CPU, and {compiler[0]} "
            "was not found; install g++, or name another in CXX"
        )
    with tempfile.TemporaryDirectory() as folder:
        command = [*compiler, "-std=c++20", "-fPIC", *description["flags"], "-xc++", "-", "-xnone"]
        for number, content in enumerate(objects):
            Path(path := f"{folder}/{number}.o").write_bytes(content)
            command.append(path)
        command += [*flags, "-o", f"{folder}/output"]
        ending = subprocess.run(command, input=source.encode(), capture_output=True, check=False)
        if ending.returncode != 0:
            said = ending.stderr.decode(errors="replace")
            raise _native.Error(f"{compiler[0]} cannot compile {description['row']}:\n{said}")
        return Path(folder, "output").read_bytes()


def _module_has_vector_maths() -> bool:
    """A module built for glibc before 2.35 lacks what kernels call on a later glibc."""
    return hasattr(importlib.import_module("ctypes").CDLL(_native.__file__), "kiln_log_avx2")


def _for_cpu(description: Description) -> bytes:
    host = [cpu_compiler(), os.confstr("CS_GNU_LIBC_VERSION"), description["flags"]]

    def vector_maths() -> bytes:
        source = '#include "kernels/host/vector_maths.cpp"'
        return _cached([host, source], lambda: _compiled(description, source, ["-c"]))

    def row() -> bytes:
        objects = [] if _module_has_vector_maths() else [vector_maths()]
        flags = ["-shared", _native.__file__]
        return _compiled(description, description["source"], flags, *objects)

    return _cached([host, description["source"]], row)


@cache
def _load_nvrtc() -> None:
    if _native.has_nvrtc():
        return
    try:
        importlib.import_module("cuda.pathfinder").load_nvidia_dynamic_lib("nvrtc")
    except RuntimeError:
        raise _native.Error(
            "a function of your own needs NVRTC to run on a GPU; install kiln with its extra cu12 "
            "or cu13, or name libnvrtc in KILN_NVRTC"
        ) from None


def _described(row: Any, body: Any, variant: str, isa: str | None) -> bytes:
    check_laws(row.name, body)
    try:
        return json.dumps(generator().describe(row, body, variant, isa)).encode()
    except generator().GeneratorError as error:
        raise _native.Error(str(error)) from None


def _for_gpu(description: Description, device: int) -> bytes:
    _load_nvrtc()
    image = _native.compile_cuda(description["source"], _native.gpu_arch(device))
    if not image:
        raise _native.Error("KILN_NVRTC names no file; name libnvrtc there, or unset it")
    return image


def kernel_for(
    key: list[object], device: int, variant: str, lower: Callable[[], tuple[Any, Any]]
) -> tuple[_native.Kernel, list[Description]]:
    """The kernel and its parameters. `lower` gives a row and its body, which `key` decides."""
    name = json.dumps([*key, device])
    if name not in _loaded:
        isa = _native.cpu_isa() if device < 0 else None
        description = json.loads(_cached([*key, isa], lambda: _described(*lower(), variant, isa)))
        code = _for_cpu(description) if isa else _for_gpu(description, device)
        _loaded[name] = _native.load_kernel(description, code), description["parameters"]
    return _loaded[name]
