"""Downloads matrices of the SuiteSparse Matrix Collection (Davis and Hu, CC-BY 4.0)."""

import argparse
import gzip
import http.client
import os
import re
import sys
import time
import urllib.error
import urllib.request
import zlib
from pathlib import Path

COLLECTION = "https://sparse.tamu.edu/MM"
ATTEMPTS = 4
CHUNK = 1 << 20

SUITE = (
    *("Bai/af23560", "Bai/mhd4800a", "Bai/mhda416", "Bai/olm1000", "Botonakis/FEM_3D_thermal1"),
    *("DRIVCAV/cavity10", "Fluorem/PR02R", "HB/bcsstk17", "HB/mcfe", "HB/west2021", "IBM_EDA/dc1"),
    *("Janna/Cube_Coup_dt0", "Janna/ML_Laplace", "Norris/lung2", "SNAP/amazon0302"),
    *("SNAP/roadNet-PA", "Sandia/adder_dcop_32", "Schenk/nlpkkt80", "Schenk_AFE/af_1_k101"),
    *("Simon/olafu", "Simon/raefsky2", "Williams/cant", "Williams/cop20k_A"),
    *("Williams/mac_econ_fwd500", "Williams/webbase-1M", "Zitney/rdist2", "vanHeukelum/cage4"),
)


class FetchError(Exception):
    """A failure that trying again would not cure."""


def _matrix_name(text: str) -> str:
    if not re.fullmatch(r"[\w+][\w.+-]*/[\w+][\w.+-]*", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"{text!r} is not GROUP/NAME, as in HB/bcsstk17")
    return text


def _download(url: str, partial: Path, label: str) -> None:
    with urllib.request.urlopen(url, timeout=60) as response, partial.open("wb") as file:
        expected = response.length
        while chunk := response.read(CHUNK):
            file.write(chunk)
            if sys.stderr.isatty():
                whole = f" of {expected / 1e6:.1f}" if expected else ""
                print(
                    f"\r\033[K{label}: {file.tell() / 1e6:.1f}{whole} MB", end="", file=sys.stderr
                )
        if expected is not None and file.tell() != expected:
            raise EOFError("the connection closed early")


def _check_archive(path: Path) -> None:
    """Read it to the end, where gzip keeps its checksum."""
    with path.open("rb") as raw:
        if raw.read(2) != b"\x1f\x8b":
            raise FetchError("the server sent something that is not a .tar.gz")
    with gzip.open(path) as archive:
        while archive.read(CHUNK):
            pass


def fetch(url: str, target: Path, pause: float) -> None:
    """The file appears whole or not at all."""
    partial = target.with_name(f".{target.name}.partial-{os.getpid()}")
    try:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                _download(url, partial, target.name)
                _check_archive(partial)
            except (OSError, EOFError, zlib.error, http.client.HTTPException) as error:
                refused = (
                    isinstance(error, urllib.error.HTTPError)
                    and error.code < 500
                    and error.code not in (408, 429)
                )
                if refused or attempt == ATTEMPTS:
                    raise FetchError(f"{url}: {error} (attempt {attempt})") from None
                time.sleep(pause * 2 ** (attempt - 1))
            else:
                partial.replace(target)
                return
    finally:
        partial.unlink(missing_ok=True)
        if sys.stderr.isatty():
            print("\r\033[K", end="", file=sys.stderr)


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="run.sh fetch", description=__doc__)
    parser.add_argument(
        "matrices",
        nargs="*",
        type=_matrix_name,
        metavar="GROUP/NAME",
        help="default: the 27 of the study",
    )
    parser.add_argument("--out", type=Path, default=Path("matrices"), help="default: %(default)s")
    parser.add_argument("--url", default=COLLECTION, help="a mirror; default: %(default)s")
    parser.add_argument("--pause", type=float, default=1, help="seconds before the first retry")
    args = parser.parse_args(argv)
    failures = 0
    for name in args.matrices or SUITE:
        target = args.out / f"{name}.tar.gz"
        try:
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                fetch(f"{args.url.rstrip('/')}/{name}.tar.gz", target, max(args.pause, 0))
            print(target)
        except (FetchError, OSError, ValueError) as error:
            print(f"fetch: {name}: {error}", file=sys.stderr)
            failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
