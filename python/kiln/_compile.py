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

Description = dict[str, Any]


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


def _for_cpu(description: Description) -> bytes:
    compiler = shlex.split(os.environ.get("CXX") or "c++")

    def compiled() -> bytes:
        import subprocess
        import tempfile

        if not shutil.which(compiler[0]):
            raise _native.Error(
                f"{description['row']} needs a C++20 compiler to run on the CPU, and {compiler[0]} "
                "was not found; install g++, or name another in CXX"
            )
        with tempfile.TemporaryDirectory() as folder:
            command = [*compiler, "-std=c++20", "-shared", "-fPIC", *description["flags"], "-xc++"]
            command += ["-", "-xnone", _native.__file__, "-o", f"{folder}/row.so"]
            ending = subprocess.run(
                command, input=description["source"].encode(), capture_output=True, check=False
            )
            if ending.returncode != 0:
                said = ending.stderr.decode(errors="replace")
                raise _native.Error(f"{compiler[0]} cannot compile {description['row']}:\n{said}")
            return Path(folder, "row.so").read_bytes()

    return _cached([compiler, description["source"], description["flags"]], compiled)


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


def kernel_for(
    key: list[object], device: int, describe: Callable[[str | None], Description]
) -> tuple[_native.Kernel, Description]:
    """`key` holds all that `describe` depends on, beside its instruction set."""
    isa = _native.cpu_isa() if device < 0 else None
    description = json.loads(_cached([*key, isa], lambda: json.dumps(describe(isa)).encode()))
    if isa:
        return _native.load_kernel(description, _for_cpu(description)), description
    _load_nvrtc()
    image = _native.compile_cuda(description["source"], _native.gpu_arch(device))
    if not image:
        raise _native.Error("KILN_NVRTC names no file; name libnvrtc there, or unset it")
    return _native.load_kernel(description, image), description
