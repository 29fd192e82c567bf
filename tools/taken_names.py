"""Adds to generator/language/taken the names that this machine's headers keep from a table.

Usage: python3 tools/taken_names.py BUILD_FOLDER
"""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEADERS = "#include <cmath>\n#include <cstring>\n#include <kiln/kiln.hpp>\n"
NAME = r"[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)*"


def compile_text(build: Path, text: str, *options: str) -> subprocess.CompletedProcess[str]:
    includes = (f"-I{folder}/src/include" for folder in (ROOT, build))
    command = [os.environ.get("CXX", "c++"), "-std=gnu++20", *includes, *options, "-xc++", "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False)


def global_names(build: Path) -> set[str]:
    """Tries each word of the headers as a namespace."""
    text = compile_text(build, HEADERS, "-E", "-P").stdout
    words = sorted(set(re.findall(rf"\b{NAME}\b", text)))
    tries = "".join(f"namespace {word} {{}};\n" for word in words)
    errors = compile_text(build, HEADERS + tries, "-fsyntax-only", "-w").stderr
    return set(re.findall(rf"error: .namespace ({NAME}) {{ }}. redeclared", errors))


def main(build: Path) -> None:
    definitions = compile_text(build, HEADERS, "-E", "-dM").stdout
    macros = re.findall(rf"(?m)^#define ({NAME})(\(| )(.*)", definitions)
    found = {
        "macros": {name for name, after, body in macros if after == " " and body != name},
        "function_macros": {name for name, after, _ in macros if after == "("},
        "globals": global_names(build),
    }
    for kind, names in found.items():
        path = ROOT / "generator/language/taken" / f"{kind}.txt"
        # The generator refuses longer names in capitals by their look.
        wanted = {name for name in names if not (name.isupper() and len(name) > 2)}
        words = sorted(wanted | set(path.read_text("utf-8").split()))
        path.write_text(textwrap.fill(" ".join(words), 100) + "\n", "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
