"""Where the generator finds its own files, in a checkout and in an installed prefix alike."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TEMPLATES = ROOT / "templates"
SOURCES = ROOT / "src"


def skeletons() -> list[Path]:
    """The headers that kernels are made of."""
    found = (path for folder in ("kernels", "families") for path in (SOURCES / folder).rglob("*"))
    return sorted(p for p in found if p.suffix in (".hpp", ".cuh") and p.parent.name != "host")


def cuda_skeletons() -> list[Path]:
    return [path for path in skeletons() if "cpu" not in (path.stem, path.parent.name)]


def interface_files() -> list[Path]:
    """All that a table's code and the library must agree on."""
    return [
        *skeletons(),
        *sorted(SOURCES.glob("kernels/host/*")),
        SOURCES / "include/kiln/kernel.hpp",
    ]
