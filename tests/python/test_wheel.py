"""Builds the wheel, and runs the package's own tests on it in a clean environment."""

import re
import shlex
import shutil
import sys

from conftest import QUICK_CXX, ROOT, run


def test_the_wheel(build, tmp_path):
    has_gpu = bool(shutil.which("nvidia-smi"))
    options = ["-Dthis_machine=true", "-Dcpu_isa=baseline", "-Dhack_sizes=16,32", "-Dwerror=true"]
    options += [] if has_gpu else ["-Dcuda=disabled"]
    settings = [f"--config-settings=setup-args={option}" for option in options]
    quickly = {"CXX": shlex.quote(str(QUICK_CXX))}
    run(
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "--no-deps",
        *settings,
        ROOT,
        cwd=tmp_path,
        env=quickly,
    )

    run(sys.executable, "-m", "venv", tmp_path / "clean")
    python = tmp_path / "clean/bin/python"
    (wheel,) = tmp_path.glob("kiln-*.whl")
    run(python, "-m", "pip", "install", wheel, "-r", ROOT / "tools/requirements/test.txt")
    shutil.copytree(ROOT / "python/tests", tmp_path / "tests")
    print(run(python, "-m", "pytest", "-q", "tests", cwd=tmp_path).stdout)

    pages = (ROOT / "README.md", ROOT / "docs/python.md")
    blocks = [
        b for page in pages for b in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    ]
    (tmp_path / "docs.py").write_text("\n".join(block for block in blocks if "torch" not in block))
    run(python, "docs.py", cwd=tmp_path)
