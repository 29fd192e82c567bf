"""The downloader, against a server on loopback, and the reader of result files."""

import csv
import gzip
import io
import re
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from conftest import ROOT
from study import fetch, results, suite

ARCHIVE = gzip.compress(bytes(range(256)) * 50)
MATRIX = b"%%MatrixMarket matrix coordinate real symmetric\n% A note.\n2 2 2\n1 1 .5\n2 1 3\n"


def packed(name, text):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        member = tarfile.TarInfo(f"{name}/{name}.mtx")
        member.size = len(text)
        tar.addfile(member, io.BytesIO(text))
    return buffer.getvalue()


MATRICES = {
    "respelt": packed("respelt", MATRIX.replace(b"1 1 .5\n2 1 3", b"2 1 3.0\n1 1 5e-1")),
    "altered": packed("altered", MATRIX.replace(b".5", b".6")),
    "resized": packed("resized", MATRIX.replace(b"2 2 2", b"3 3 2")),
    "short": packed("short", MATRIX.removesuffix(b"2 1 3\n")),
    "misnamed": packed("other", MATRIX),
}


class Collection(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.rsplit("/", 1)[1].removesuffix(".tar.gz")
        self.server.asked.append(name)
        tries = self.server.asked.count(name)
        status = {"absent": 404, "moved": 302, "busy": 503 if tries < 3 else 200}.get(name, 200)
        body = b"<html>" if name == "page" else MATRICES.get(name, ARCHIVE)
        self.send_response(status)
        self.send_header("Location", "/G/fine.tar.gz")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:20] if name == "cut" or (name == "flaky" and tries == 1) else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def download(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Collection) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        options = [
            "--url",
            f"http://127.0.0.1:{server.server_port}",
            "--out",
            str(tmp_path),
            "--pause",
            "0",
        ]
        yield lambda *names: (
            fetch.main([*options, *(f"G/{name}" for name in names)]),
            server.asked,
        )
        server.shutdown()


def test_redirects_and_retries_end_in_whole_files(download, tmp_path):
    assert download("moved", "busy", "flaky")[0] == 0
    assert [path.read_bytes() for path in (tmp_path / "G").iterdir()] == [ARCHIVE] * 3
    assert download("busy")[1].count("busy") == 3


def test_failures_leave_no_file_and_the_rest_go_on(download, tmp_path, capsys):
    status, asked = download("absent", "cut", "page", "fine")
    assert status == 1
    assert [path.name for path in (tmp_path / "G").iterdir()] == ["fine.tar.gz"]
    assert (asked.count("absent"), asked.count("cut")) == (1, fetch.ATTEMPTS)
    assert "404" in capsys.readouterr().err


def test_a_matrix_of_the_study_is_checked(download, tmp_path, monkeypatch, capsys):
    for name in MATRICES:
        digest = "" if name in ("resized", "short") else suite.content_digest(io.BytesIO(MATRIX))
        monkeypatch.setitem(suite.SUITE, f"G/{name}", suite.Facts(2, 3, digest))
    assert download(*MATRICES)[0] == 1
    assert [path.name for path in (tmp_path / "G").iterdir()] == ["respelt.tar.gz"]
    assert capsys.readouterr().err.count("the server sent another matrix") == 4


def test_a_name_cannot_leave_the_folder(download):
    with pytest.raises(SystemExit, match="2"):
        download("../../x")


def test_the_suite_is_the_published_one():
    listing = ROOT / "../shared/matrices/suite.csv"
    if not listing.exists():
        pytest.skip("no folder of real matrices")
    published = {
        f"{row['group']}/{row['name']}": (int(row["rows"]), int(row["entries_expanded"]))
        for row in csv.DictReader(listing.read_text().splitlines())
    }
    assert published == {name: (facts.size, facts.entries) for name, facts in suite.SUITE.items()}
    with gzip.open(listing.parent / "suite/mcfe.mtx.gz") as file:
        assert suite.content_digest(file) == suite.SUITE["HB/mcfe"].digest


def test_version_1_result_files_open():
    from_csv, from_json = (
        results.load([ROOT / f"tests/stored/results-v1.{kind}"]) for kind in ("csv", "json")
    )
    assert from_csv == from_json
    assert from_csv[0].family == "spmv"


def stored_rows():
    with (ROOT / "tests/stored/results-v1.csv").open(newline="") as file:
        return list(csv.reader(file))


def saved(path, rows, encoding="utf-8-sig", **style):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **style).writerows(rows)
    return [path]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
def test_a_csv_that_a_spreadsheet_saved_again_reads_the_same(tmp_path, separator, quoting):
    heading, row = (cells[::-1] for cells in stored_rows())
    if separator == ";":
        row = [re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", cell) for cell in row]
    rows = [[], heading, [], row, [""] * len(row)]
    assert results.load(
        saved(tmp_path / "r.csv", rows, delimiter=separator, quoting=quoting)
    ) == results.load([ROOT / "tests/stored/results-v1.csv"])


def test_a_spoiled_csv_is_refused_with_the_cause(tmp_path):
    heading, row = stored_rows()
    grouped = [("1,024" if key == "n" else cell) for key, cell in zip(heading, row, strict=True)]
    for rows, encoding, words in (
        ([heading, row[:5]], "utf-8", "line 2 has 5 cells"),
        ([heading, grouped], "utf-8", "its n is '1,024'"),
        ([heading[1:], row[1:]], "utf-8", "lacks 'family'"),
        ([heading, row], "utf-16", "in UTF-8"),
    ):
        with pytest.raises(results.ResultsError, match=words):
            results.load(saved(tmp_path / "r.csv", rows, encoding))


@pytest.mark.parametrize(
    "text", ["a,b\n1,2\n", '{"format": "kiln-bench", "version": 9}', "{", "{}"]
)
def test_other_files_are_refused(tmp_path, text):
    (tmp_path / "r").write_text(text)
    with pytest.raises(results.ResultsError, match="not a result file"):
        results.load([tmp_path / "r"])
