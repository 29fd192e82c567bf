"""KILN_RECORD, from a program's chains to rows that build and that those chains then find."""

import sys

from conftest import QUICK_CXX, ROOT, library_flags, run

FOLDER = ROOT / "tests/recorded"
KILN_GEN = (sys.executable, ROOT / "tools/kiln-gen")


def test_any_chain_is_recorded_as_a_row_that_builds_and_is_found(build, tmp_path):
    includes = [f"-I{folder}" for folder in (tmp_path, ROOT / "src/include", build / "src/include")]
    libraries = library_flags(build)

    def printed(table, *more, record):
        run(
            *KILN_GEN,
            "build",
            table,
            "--out",
            ".",
            "--nvcc",
            "none",
            f"--cxx={QUICK_CXX}",
            cwd=tmp_path,
        )
        sources = (FOLDER / "program.cpp", *more, "libown_patterns.a")
        run("c++", "-std=c++20", *includes, *sources, *libraries, "-o", "program", cwd=tmp_path)
        environment = {"KILN_BACKEND": "cpu", "KILN_RECORD": record}
        return run("./program", cwd=tmp_path, env=environment).stdout

    expected = "2 92 -199 0 385 0 36 2916 130\n"
    assert printed(FOLDER / "own.toml", record="rows.toml") == expected
    assert "9 rows" in run(*KILN_GEN, "check", tmp_path / "rows.toml").stdout
    more = ("-DHAS_ROWS", "librecorded_patterns.a")
    assert printed("rows.toml", *more, record="missing.toml") == expected
    assert not (tmp_path / "missing.toml").exists()
