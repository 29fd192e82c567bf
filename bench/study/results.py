"""Reads the CSV and JSON files that kiln-bench writes."""

import csv
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FORMAT_VERSION = 1


class ResultsError(Exception):
    """A file that is not a readable result file."""


@dataclass(frozen=True)
class Record:
    family: str
    kernel: str
    type: str
    input: str
    mode: str
    device: str
    peer: str
    n: int
    nnz: int
    threads: int
    chosen: bool
    median_us: float
    peer_us: float
    gb_per_s: float
    copy_gb_per_s: float

    @property
    def speedup(self) -> float:
        return self.peer_us / self.median_us

    def gflops(self, microseconds: float | None = None) -> float:
        """From the median, like the peer's figure beside it."""
        return 2e-3 * self.nnz / (microseconds or self.median_us)


def _record(fields: Mapping[str, Any]) -> Record:
    texts = (
        str(fields[key]) for key in ("family", "kernel", "type", "input", "mode", "device", "peer")
    )
    family, kernel, dtype, source, mode, device, peer = texts
    n, nnz, threads, chosen = (int(fields[key]) for key in ("n", "nnz", "threads", "chosen"))
    figures = [
        float(fields[key] or 0) for key in ("median_us", "peer_us", "gb_per_s", "copy_gb_per_s")
    ]
    if figures[0] <= 0 or not all(0 <= figure < math.inf for figure in figures):
        raise ValueError("a time is missing or not positive")
    return Record(
        family, kernel, dtype, source, mode, device, peer, n, nnz, threads, bool(chosen), *figures
    )


def _rows(path: Path) -> Iterable[Mapping[str, Any]]:
    text = path.read_text("utf-8-sig", errors="replace")
    if not text.lstrip().startswith("{"):
        if not text.startswith("family,kernel,"):
            raise ValueError("it has neither kiln-bench's CSV heading nor its JSON")
        rows = csv.DictReader(text.splitlines(keepends=True))
        return [row | {"input": row["input"].removeprefix("'")} for row in rows]
    document = json.loads(text)
    if document["format"] != "kiln-bench" or document["version"] != FORMAT_VERSION:
        raise ValueError(f"this kiln reads version {FORMAT_VERSION} of the format")
    return list(document["records"])


def load(paths: Iterable[Path]) -> list[Record]:
    """Of several measurements of one case, the one in the last file counts."""
    cases: dict[tuple[object, ...], Record] = {}
    for path in paths:
        try:
            for r in map(_record, _rows(path)):
                cases[r.device, r.family, r.kernel, r.type, r.input, r.n, r.mode, r.threads] = r
        except OSError as error:
            raise ResultsError(f"{path}: cannot be read: {error.strerror}") from None
        except KeyError as error:
            raise ResultsError(
                f"{path}: not a result file of kiln-bench: it lacks {error}"
            ) from None
        except (ValueError, TypeError, AttributeError, csv.Error) as error:
            raise ResultsError(f"{path}: not a result file of kiln-bench: {error}") from None
    return list(cases.values())
