"""The command line of kiln-gen."""

import argparse
import json
import os
import platform
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from . import toolchain
from .errors import GeneratorError, unknown
from .ir.model import Table
from .language.syntax import room_to_recurse
from .output import emit, standalone
from .output.descriptors import symbol
from .paths import ROOT, TEMPLATES, interface_files
from .table import load_tables


def _apply_settings(args: argparse.Namespace) -> None:
    """Options that were not given follow how kiln was built, so that a table matches it."""
    settings = {
        "hack_sizes": "16,32,64",
        "gpu_archs": "75,80,90",
        "nvcc": "nvcc",
        "nvcc_host": "",
        "isas": ",".join(toolchain.ISA_FLAGS),
        "includedir": "include",
    }
    path = ROOT / "build_settings.json" if args.settings == "installed" else Path(args.settings)
    if path.exists() or args.settings != "installed":
        settings |= json.loads(path.read_text("utf-8"))
    if settings["nvcc"] != "none" and not Path(settings["nvcc"]).exists():
        settings["nvcc"] = shutil.which("nvcc") or "none"
    in_checkout = (ROOT / "meson.build").exists()
    settings["include"] = str(
        ROOT / "src/include" if in_checkout else ROOT.parent.parent / settings["includedir"]
    )
    for key, value in settings.items():
        if getattr(args, key, None) is None:
            setattr(args, key, value)


def _tables(args: argparse.Namespace) -> list[Table]:
    return load_tables(args.tables, toolchain.parse_hack_sizes(args.hack_sizes))


def _check(args: argparse.Namespace) -> None:
    for path, table in zip(args.tables, _tables(args), strict=True):
        print(f"{path}: {len(table.rows)} rows, {len(table.kernels)} kernels, no mistakes")


def _show(args: argparse.Namespace) -> None:
    args.tables = args.tables or [TEMPLATES / "patterns.toml"]
    rows = {row.name: (table, row) for table in _tables(args) for row in table.rows}
    if args.row not in rows:
        raise GeneratorError(f"{args.tables[0]}: {unknown('row', args.row, rows)}")
    table, row = rows[args.row]
    files = emit.headers([Table(table.file_name, table.namespace, (row,))]) | emit.row_files(
        table, row
    )
    for name, render in files.items():
        print(f"// ======== {name}\n{render()}")


def _build(args: argparse.Namespace) -> None:
    tools = standalone.Tools(
        cxx=(args.cxx,) if Path(args.cxx).exists() else tuple(shlex.split(args.cxx)),
        nvcc=None if args.nvcc == "none" else args.nvcc,
        nvcc_host=args.nvcc_host,
        archs=toolchain.parse_archs(args.gpu_archs),
        isas=tuple(args.isas.split(",")),
        include=Path(args.include),
        jobs=args.jobs,
    )
    for table in _tables(args):
        standalone.build(table, args.out, tools)


def _generate(args: argparse.Namespace) -> None:
    emit.write_files(emit.PARTS[args.part](_tables(args)), args.out)


def _namespace(args: argparse.Namespace) -> None:
    print(*(table.namespace for table in _tables(args)))


def _plan(args: argparse.Namespace) -> None:
    """Everything that Meson must know at set-up, as lines of a key and its words."""
    tables = _tables(args)
    lines = {part: list(files(tables)) for part, files in emit.PARTS.items()}
    lines["units"] = [f"{emit.unit_name(t, r)}={symbol(t, r.name)}" for t in tables for r in t.rows]
    lines["nvcc"] = toolchain.nvcc_flags(toolchain.parse_archs(args.gpu_archs))
    lines |= {
        isa: toolchain.cpu_flags(isa, x86=platform.machine() == "x86_64")
        for isa in toolchain.ISA_FLAGS
    }
    inputs = [
        path
        for pattern in ("generator/**/*.py", "generator/language/taken/*", "templates/jinja/*.j2")
        for path in ROOT.glob(pattern)
    ]
    lines["generator"] = sorted(path.relative_to(ROOT).as_posix() for path in inputs)
    lines["skeletons"] = [path.relative_to(ROOT).as_posix() for path in interface_files()]
    lines["family-sources"] = sorted(
        path.relative_to(ROOT).as_posix() for path in ROOT.glob("src/families/**/*.cpp")
    )
    for key, words in lines.items():
        print(f"{key}:", *words)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="kiln-gen", description="Expands kiln's pattern tables.")
    version = (ROOT / "VERSION").read_text("utf-8").strip()
    parser.add_argument("--version", action="version", version=f"kiln-gen {version}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    check = commands.add_parser("check", help="report the first mistake in a table")
    show = commands.add_parser("show", help="print the code generated for a row")
    show.add_argument("row", metavar="ROW")
    build = commands.add_parser("build", help="compile a table into a header and a static library")
    build.add_argument("--cxx", default=os.environ.get("CXX", "c++"), help="default: %(default)s")
    build.add_argument("--nvcc", help="its path, or none; default: as kiln was built")
    build.add_argument(
        "-j",
        "--jobs",
        type=_positive,
        default=len(os.sched_getaffinity(0)),
        metavar="N",
        help="compilers to run at once; default: one for each core",
    )
    generate = commands.add_parser("generate")  # These three serve build systems.
    generate.add_argument("part", choices=emit.PARTS)
    plan = commands.add_parser("plan")
    namespace = commands.add_parser("namespace")

    for command, action in {
        check: _check,
        show: _show,
        build: _build,
        generate: _generate,
        plan: _plan,
        namespace: _namespace,
    }.items():
        command.set_defaults(action=action)
        command.add_argument(
            "tables", type=Path, metavar="TABLE", nargs="*" if command is show else "+"
        )
        command.add_argument("--hack-sizes", metavar="N,N", help="default: as kiln was built")
        command.add_argument(
            "--settings", default="installed", help="the build_settings.json of a build"
        )
    for command in (build, generate):
        command.add_argument("--out", type=Path, required=True, metavar="FOLDER")
    for command in (build, plan):
        command.add_argument("--gpu-archs", metavar="N,N", help="default: as kiln was built")
    return parser


@room_to_recurse()
def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        _apply_settings(args)
        args.action(args)
    except (GeneratorError, OSError) as error:
        print(f"kiln-gen: error: {error}", file=sys.stderr)
        return 1
    return 0
