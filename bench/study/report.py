"""Turns result files of kiln-bench into PNG charts and one HTML page."""

import argparse
import base64
import io
import re
import sys
import uuid
import warnings
from pathlib import Path

import jinja2

from .charts import CHARTS
from .drawn import BANDS, sweep, tables
from .results import Record, ResultsError, load


def _write(path: Path, data: bytes) -> None:
    """An interruption or a full disk leaves the earlier file whole."""
    partial = path.with_name(f".partial-{uuid.uuid4().hex}")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _section(device: str, records: list[Record], folder: Path) -> dict[str, object]:
    pictures = []
    listed = [r for r in records if not r.sweep]
    for chart, shown in ((sweep, records), *((chart, listed) for chart in CHARTS if listed)):
        if figure := chart(shown):
            image = io.BytesIO()
            with warnings.catch_warnings(
                action="ignore"
            ):  # A name may hold letters that the font lacks.
                figure.savefig(image, format="png", dpi=110)
            slug = re.sub(r"[^a-z0-9]+", "-", f"{device[:60]} {chart.__name__}".lower())
            _write(folder / f"{slug}.png", image.getvalue())
            pictures.append((figure.get_suptitle(), base64.b64encode(image.getvalue()).decode()))
    return {
        "device": device,
        "pictures": pictures,
        "tables": tables(records),
        "records": [r for r in records if r.chosen],
    }


def _result_files(given: list[Path]) -> list[Path]:
    files: list[Path] = []
    for path in given:
        found = [*path.glob("*.csv"), *path.glob("*.json")] if path.is_dir() else [path]
        files += sorted(found, key=lambda file: file.stat().st_mtime if file.exists() else 0)
    return files


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="run.sh report", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="files or folders; default: results")
    parser.add_argument(
        "--out", type=Path, default=Path("results/report"), help="default: %(default)s"
    )
    args = parser.parse_args(argv)
    try:
        records = load(_result_files(args.files or [p for p in [Path("results")] if p.exists()]))
        if not records:
            raise ResultsError("there are no results yet; run ./run.sh first")
        args.out.mkdir(parents=True, exist_ok=True)
        devices = dict.fromkeys(record.device for record in records)
        sections = [_section(d, [r for r in records if r.device == d], args.out) for d in devices]
        template = jinja2.Template(
            Path(__file__).with_name("report.html").read_text("utf-8"), autoescape=True
        )
        _write(
            args.out / "index.html",
            template.render(sections=sections, bands=BANDS).encode(errors="replace"),
        )
    except (ResultsError, OSError) as error:
        print(f"report: {error}", file=sys.stderr)
        return 1
    print(args.out / "index.html")
    return 0


if __name__ == "__main__":
    sys.exit(main())
