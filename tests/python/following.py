"""Follows a page of the manual as a reader would, and compares what it shows with what happens."""

import re

from conftest import run

SET_UP = ("./run.sh", "pip install")


def blocks_of(page):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text())


def follow(page, folder, languages, python=None, env=None):
    """Saves the blocks that start with a file's name, and runs the rest as one script.

    Each line of a `text` block must appear in the output, in order. There `...` is any text.
    """
    script, shown, is_followed = [], [], False
    for language, code in blocks_of(page):
        if language == "text":
            shown += code.splitlines() if is_followed else []
            continue
        is_followed = language in languages and not any(step in code for step in SET_UP)
        if is_followed and (name := re.match(r"(?:#|//) (\S+\.\w+)\n", code)):
            (folder / name[1]).write_text(code)
        elif is_followed:
            script.append(code)
    assert script
    assert shown
    (folder / "steps").write_text("\n".join(script))
    command = (python, "steps") if python else ("bash", "-e", "steps")
    output = run(*command, cwd=folder, env=env).stdout
    lines = iter(output.splitlines())
    for line in shown:
        pattern = ".*".join(re.escape(part.strip()) for part in line.split("..."))
        assert any(re.fullmatch(pattern, said.strip()) for said in lines), (line, output[-3000:])
