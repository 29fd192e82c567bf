"""Reads the CSV and JSON files that kiln-bench writes."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

FORMAT_VERSION = 1
Number = TypeVar("Number", int, float)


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
    history: tuple[tuple[int, float], ...] = ()
    """Of a solve: iterations, each with its relative residual."""
    ranks: int = 0
    sweep: str = ""
    """Of a case that was drawn: its family in the sweep,"""
    drawn_as: tuple[int, int] = (0, 0)
    """and its seed and number."""
    features: tuple[tuple[str, float], ...] = ()
    """Of a sparse layout: the terms of its cost model."""

    @property
    def speedup(self) -> float:
        return self.peer_us / self.median_us

    def gflops(self, microseconds: float | None = None) -> float:
        """From the median, like the peer's figure beside it."""
        return 2e-3 * self.nnz / (microseconds or self.median_us)


TEXTS = ("family", "kernel", "type", "input", "mode", "device", "peer")
COUNTS = ("n", "nnz", "threads", "chosen")
LATER_COUNTS = ("ranks", "seed", "case")
FIGURES = ("median_us", "peer_us", "gb_per_s", "copy_gb_per_s")


def _number(fields: Mapping[str, Any], key: str, convert: Callable[[Any], Number]) -> Number:
    try:
        return convert(fields[key])
    except (ValueError, TypeError):
        raise ValueError(f"its {key} is {fields[key]!r}, which is not a plain number") from None


def _pairs(text: str) -> tuple[tuple[str, float], ...]:
    pairs = (pair.partition("=") for pair in text.split(";") if pair)
    return tuple((name, float(value)) for name, _, value in pairs)


def _record(fields: Mapping[str, Any]) -> Record:
    family, kernel, dtype, source, mode, device, peer = (str(fields[key]) for key in TEXTS)
    n, nnz, threads, chosen = (_number(fields, key, int) for key in COUNTS)
    figures = [_number(fields, key, lambda value: float(value or 0)) for key in FIGURES]
    if figures[0] <= 0 or not all(0 <= figure < math.inf for figure in figures):
        raise ValueError("a time is missing or not positive")
    texts, counts = (family, kernel, dtype, source, mode, device, peer), (n, nnz, threads)
    median, peer_us, rate, copy_rate = figures
    history = tuple((int(step), value) for step, value in _pairs(fields.get("history") or ""))
    ranks, seed, case = (
        _number(fields, key, int) if fields.get(key) else 0 for key in LATER_COUNTS
    )
    origin = (str(fields.get("sweep") or ""), (seed, case), _pairs(fields.get("features") or ""))
    return Record(
        *texts, *counts, bool(chosen), median, peer_us, rate, copy_rate, history, ranks, *origin
    )


def _csv_rows(text: str) -> Iterator[Mapping[str, Any]]:
    """A spreadsheet may have changed the quotes, the separator and the order of the columns."""
    text = re.sub(r"\Asep=.\s*", "", text.lstrip())
    separator = max(",;\t", key=text.partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=separator)
    lines = ((reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))
    _, heading = next(lines, (0, []))
    if "kernel" not in heading:
        raise ValueError("it has neither kiln-bench's JSON nor its CSV heading, in UTF-8")
    for number, cells in lines:
        if len(cells) != len(heading):
            raise ValueError(f"line {number} has {len(cells)} cells, not {len(heading)}")
        row = dict(zip(heading, cells, strict=True))
        if separator == ";":  # That is the custom where the comma is the decimal mark.
            row |= {key: row[key].replace(",", ".") for key in FIGURES}
        yield row | {"input": row["input"].removeprefix("'")}


def _rows(path: Path) -> Iterable[Mapping[str, Any]]:
    text = path.read_text("utf-8-sig", errors="replace")
    if not text.lstrip().startswith("{"):
        return _csv_rows(text)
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
                case = (r.device, r.family, r.kernel, r.type, r.input, r.n, r.mode)
                cases[*case, r.threads, r.ranks, r.drawn_as] = r
        except OSError as error:
            raise ResultsError(f"{path}: cannot be read: {error.strerror}") from None
        except KeyError as error:
            raise ResultsError(
                f"{path}: not a result file of kiln-bench: it lacks {error}"
            ) from None
        except (ValueError, TypeError, AttributeError, csv.Error) as error:
            raise ResultsError(f"{path}: not a result file of kiln-bench: {error}") from None
    return list(cases.values())
