"""How generated kernels are compiled, by Meson and by `kiln-gen build` alike."""

import re
import shutil
from collections.abc import Sequence

from .errors import GeneratorError

OLDEST_ARCH = 75

# -fno-math-errno lets sqrt vectorise, and -fno-trapping-math lets `where`. Neither changes a value.
CPU_FLAGS = (
    "-O3",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-ffp-contract=off",  # Each operation rounds once.
    "-Wno-unused-parameter",  # A row's struct has members that only one back end uses.
    "-Wno-unused-const-variable",
    "-Wno-pass-failed",  # clang would complain of each expression that does not vectorise.
)
_AVX2 = ("-mavx2", "-mfma", "-mbmi", "-mbmi2")
_AVX512 = ("-mavx512f", "-mavx512vl", "-mavx512bw", "-mavx512dq", "-mprefer-vector-width=512")
ISA_FLAGS: dict[str, tuple[str, ...]] = {
    "baseline": (),
    "avx2": _AVX2,
    "avx512": (*_AVX2, *_AVX512),
}


def cpu_flags(isa: str, *, x86: bool) -> list[str]:
    return [*CPU_FLAGS, f"-DKILN_TARGET={isa}", *(ISA_FLAGS[isa] if x86 else ())]


def host_flags(nvcc_host: str) -> list[str]:
    """For the compiler that nvcc should preprocess with, if set-up chose one and it is here."""
    return ["-ccbin", nvcc_host] if nvcc_host and shutil.which(nvcc_host) else []


def nvcc_flags(archs: Sequence[int]) -> list[str]:
    """PTX for the oldest supported GPU, and a cubin for each of `archs`."""
    targets = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in archs]
    ptx = f"-gencode=arch=compute_{OLDEST_ARCH},code=compute_{OLDEST_ARCH}"
    return ["-fatbin", "-std=c++20", "--fmad=false", "-Xfatbin=-compress-all", ptx, *targets]


def _numbers(text: str) -> list[int] | None:
    words = text.replace(",", " ").split()
    valid = all(re.fullmatch(r"[0-9]{1,4}", word) for word in words)
    return sorted({int(word) for word in words}) if valid else None


def parse_archs(text: str) -> tuple[int, ...]:
    archs = [] if text == "none" else _numbers(text)
    if archs is None or any(arch < OLDEST_ARCH for arch in archs):
        raise GeneratorError(
            f"gpu_archs is {text!r}; list compute capabilities from {OLDEST_ARCH} on, "
            "as in 80,90, or say none for PTX alone"
        )
    return tuple(archs)


def parse_hack_sizes(text: str) -> tuple[int, ...]:
    sizes = _numbers(text)
    if not sizes or any(size not in (2, 4, 8, 16, 32, 64, 128, 256) for size in sizes):
        raise GeneratorError(
            f"hack_sizes is {text!r}; list powers of two from 2 to 256, as in 16,32,64"
        )
    return tuple(sizes)
