"""Sphinx's settings for the manual. Its source folder is the checkout, and its home the README."""

import re
import shutil
import sys
from pathlib import Path

from pygments.lexers.python import PythonLexer
from sphinx.application import Sphinx

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT), str(ROOT / "docs/site")]

import generated  # noqa: E402

REFERENCE = [f"docs/reference/{name}" for name in ("rows", "python", "cpp", "c")]

project = "kiln"
release = (ROOT / "VERSION").read_text("utf-8").strip()
extensions = ["myst_parser", "breathe", "sphinx.ext.autodoc", "autoapi.extension"]
root_doc = "README"
include_patterns = ["*.md", "docs/*.md", "docs/tutorials/*", "docs/reference/*"]
exclude_patterns = [".*", "build*", "matrices", "results"]
default_role = "code"
myst_heading_anchors = 3

html_theme = "furo"
html_title = f"kiln {release}"
html_show_copyright = False
toc_object_entries = False

autoapi_dirs = [str(ROOT / "python/kiln")]
autoapi_generate_api_docs = False
autoapi_file_patterns = ["*.pyi", "*.py"]
# These are about private constants, and about the namespace that each header opens again.
suppress_warnings = ["autoapi.python_import_resolution", "duplicate_declaration.cpp"]
autodoc_member_order = "bysource"

breathe_default_project = "kiln"
breathe_default_members = ("members", "undoc-members")
breathe_show_include = False
cpp_id_attributes = ["KILN_API"]


def _contents(readme: str) -> str:
    """The site's menu: each heading of the README's list of pages, with the pages below it."""
    menus = []
    for caption, line in re.findall(r"(?m)^\*\*(.*?)\.\*\*(.*)", readme.split("## Manual")[1]):
        pages = re.findall(r"\]\((\S*)\.md\)", line)
        pages += REFERENCE if "docs/reference/index" in pages else []
        menus += ["```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```"]
    return "\n".join(menus)


def _complete(app: Sphinx, page: str, source: list[str]) -> None:
    if page == root_doc:
        source[0] += "\n" + _contents(source[0])
    elif page == "docs/reference/rows":
        source[0] += generated.rows()
    elif page == "docs/reference/cpp":
        source[0] += generated.headers(Path(app.config.breathe_projects["kiln"]))


def _as_markup(*event: object) -> None:
    """Docstrings are plain text: a bar is no markup, and columns are shown as they stand."""
    lines = event[-1]
    assert isinstance(lines, list)
    paragraphs = "\n".join(lines).split("\n\n")
    for k, text in enumerate(paragraphs):
        if re.search(r"\S   +\S", text):
            paragraphs[k] = ".. code-block:: text\n\n   " + text.replace("\n", "\n   ")
        else:
            paragraphs[k] = text.replace("|", r"\|")
    lines[:] = "\n\n".join(paragraphs).split("\n")


def _add_index(app: Sphinx, _error: Exception | None) -> None:
    shutil.copy(app.outdir / "README.html", app.outdir / "index.html")


def setup(app: Sphinx) -> None:
    app.config.breathe_projects = {"kiln": str(generated.read_headers(Path(app.doctreedir)))}
    app.add_lexer("meson", PythonLexer)  # Pygments' own fails on keyword arguments.
    app.connect("source-read", _complete)
    app.connect("autodoc-process-docstring", _as_markup)
    app.connect("build-finished", _add_index)
