"""Prints the architectures to build for, the toolkit's library folder and its header folder."""

import os
import re
import subprocess
import sys
from pathlib import Path


def output_of(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return ""


def folder_with(name: str, candidates: list[Path]) -> Path | None:
    return next((folder for folder in candidates if any(folder.glob(name))), None)


def requested_archs(build_folder: Path) -> str | None:
    """The value of -Dcuda_archs. Meson reserves names that start with cuda_: it accepts and stores
    the option, but does not hand it over. So read the running command, or else the stored one."""
    stored = build_folder / "meson-private" / "cmd_line.txt"
    for path in (Path(f"/proc/{os.getppid()}/cmdline"), stored):
        text = path.read_text(errors="replace").replace("\0", "\n") if path.exists() else ""
        if values := re.findall(r"^(?:-D)?(?:kiln:)?cuda_archs ?= ?(.*)$", text, re.MULTILINE):
            return str(values[-1])
    return None


def main(nvcc: str, archs: str, build_folder: str, without_gpu: str) -> None:
    if archs == "auto":
        archs = requested_archs(Path(build_folder)) or archs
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
                f"-Dcuda_archs: this nvcc cannot build for {arch}; it knows {','.join(supported)}"
            )

    roots = [Path(nvcc).resolve().parent.parent, Path(nvcc).parent.parent]
    roots += [target for root in roots for target in sorted(root.glob("targets/*"))]
    headers = folder_with(
        "cudaTypedefs.h", [root / "include" for root in roots] + [Path("/usr/include")]
    )
    if not headers:
        sys.exit(
            f"cuda.h was not found beside {nvcc}; install the whole toolkit, or use -Dcuda=disabled"
        )
    libraries = [root / name for root in roots for name in ("lib64", "lib")]
    print(archs, folder_with("libcudart*", libraries) or "/usr/lib", headers, sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
