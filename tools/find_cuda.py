"""Asks nvcc about its toolkit, and prints a line each for: the architectures to build for; the
folders of the runtime, of the headers, and of cuSPARSE and cuBLAS if it has both; and the host
compiler, if nvcc is to be told one."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def output_of(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return ""


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def choose_host(nvcc: str, cxx: str) -> list[str]:
    """The project's compiler if nvcc builds a kernel with it, or else nvcc's own choice."""
    told = any("ccbin" in f"{k}{v}".lower() for k, v in os.environ.items() if k.startswith("NVCC_"))
    choices = [[]] if told else [["-ccbin", shutil.which(cxx) or cxx], []]
    complaints = []
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "trial.cu")
        source.write_text("__global__ void trial(float* x) { *x = sqrtf(*x); }\n")
        for host in choices:
            trial = run(nvcc, *host, "-std=c++20", "-ptx", source, "-o", source.with_suffix(".ptx"))
            if trial.returncode == 0:
                return host
            complaints.append(trial.stderr.strip()[:600])
    sys.exit(
        f"{nvcc} cannot compile a kernel; set CXX to a compiler that it supports, or use "
        f"-Dcuda=disabled. It said:\n{complaints[0]}"
    )


def folders(plan: str, variable: str, flag: str) -> list[Path]:
    """Those that a dry run of nvcc gives as `flag` in `variable`."""
    words = shlex.split(" ".join(re.findall(rf"^#\$ {variable}=(.*)", plan, re.MULTILINE)))
    paths = [Path(word.removeprefix(flag)).resolve() for word in words if word.startswith(flag)]
    return [path for path in paths if path.name != "stubs"]


def folder_with(name: str, candidates: list[Path]) -> Path | None:
    return next((folder for folder in candidates if any(folder.glob(name))), None)


def main(nvcc: str, cxx: str, archs: str, without_gpu: str) -> None:
    release = re.search(r"release (\d+)", output_of(nvcc, "--version"))
    if not release or int(release[1]) < 12:
        sys.exit(
            f"{nvcc} is older than CUDA 12; put a newer one on the path, or use -Dcuda=disabled"
        )
    supported = re.findall(r"sm_(\d+)", output_of(nvcc, "--list-gpu-code"))
    if archs == "auto":
        present = output_of("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
        usable = {a for a in present.replace(".", "").split() if a in supported and int(a) >= 75}
        archs = ",".join(sorted(usable)) or without_gpu
    for arch in re.findall(r"\d+", archs):
        if arch not in supported:
            sys.exit(
                f"-Dgpu_archs: this nvcc cannot build for {arch}; it knows {','.join(supported)}"
            )

    host = choose_host(nvcc, cxx)
    plan = run(nvcc, *host, "--dryrun", "-x", "cu", os.devnull).stderr
    includes = [*folders(plan, "INCLUDES", "-I"), Path("/usr/include")]
    libraries = folders(plan, "LIBRARIES", "-L")
    headers = folder_with("cudaTypedefs.h", includes)
    if not headers:
        sys.exit(f"{nvcc} finds no cuda.h; install the whole toolkit, or use -Dcuda=disabled")
    has_maths = all(folder_with(name, includes) for name in ("cusparse.h", "cublas_v2.h"))
    runtime = folder_with("libcudart*", libraries) or "/usr/lib"
    maths = (folder_with("libcusparse*", libraries) or runtime) if has_maths else ""
    print(archs, runtime, headers, maths, *host[1:], sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
