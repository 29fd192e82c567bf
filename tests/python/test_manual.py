"""The manual builds as a site. Sphinx fails on a broken link."""

import re
import sys

import pytest
from conftest import ROOT, need, run


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    need("doxygen")
    pytest.importorskip("sphinx")
    folder = tmp_path_factory.mktemp("manual")
    run(sys.executable, "-m", "sphinx", "-W", "-q", "-c", ROOT / "docs/site", ROOT, folder)
    return folder


def text_of(path):
    return " ".join(re.sub(r"<[^>]*>", "", path.read_text()).split())


def test_the_search_finds_each_kind_of_page(site):
    index = (site / "searchindex.js").read_text()
    for words in ("Glossary", "Tutorial: solve a PDE", "kiln.fuse", "replay_while", "sum_by_key"):
        assert words in index
    assert "In Python" in text_of(site / "index.html")


def test_the_reference_has_types_comments_and_docstrings(site):
    pages = site / "docs/reference"
    assert "index A vector that is read i64 i32 u32 u64" in text_of(pages / "rows.html")
    assert "Blocks until the work is done" in text_of(pages / "cpp.html")
    assert "in as few kernels as pay" in text_of(pages / "python.html")
    assert "kiln_default_device" in text_of(pages / "c.html")
