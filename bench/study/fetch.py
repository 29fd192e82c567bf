"""Downloads matrices of the SuiteSparse Matrix Collection (Davis and Hu, CC-BY 4.0)."""

import argparse
import gzip
import http.client
import re
import sys
import tarfile
import time
import urllib.error
import urllib.request
import uuid
import zlib
from pathlib import Path

from .suite import SUITE, Facts, check

COLLECTION = "https://sparse.tamu.edu/MM"
ATTEMPTS = 4
CHUNK = 1 << 20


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


def _check_matrix(path: Path, name: str, facts: Facts) -> None:
    try:
        check(path, name, facts)
    except (ValueError, OverflowError, tarfile.TarError) as error:
        raise FetchError(f"the server sent another matrix: {error}") from None


def fetch(url: str, target: Path, pause: float, facts: Facts | None) -> None:
    """The file appears whole, and true to its facts if there are any, or not at all."""
    partial = target.with_name(f".{target.name}.partial-{uuid.uuid4().hex}")
    try:
        for attempt in range(1, ATTEMPTS + 1):
            try:
                _download(url, partial, target.name)
                _check_archive(partial)
                if facts:
                    _check_matrix(partial, target.name.removesuffix(".tar.gz"), facts)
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
                url = f"{args.url.rstrip('/')}/{name}.tar.gz"
                fetch(url, target, max(args.pause, 0), SUITE.get(name))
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
