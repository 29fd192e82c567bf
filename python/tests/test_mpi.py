"""kiln.mpi. Each test starts ranks, which run the cases of on_ranks.py."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("ranks", [1, 3])
def test_on_ranks(ranks, tmp_path):
    if not (launcher := os.environ.get("KILN_ON_RANKS")):
        pytest.skip("KILN_ON_RANKS names no launcher, such as tools/on-ranks")
    cases = Path(__file__).with_name("on_ranks.py")
    command = [launcher, str(ranks), sys.executable, "-m", "mpi4py", cases]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("passed") == cases.read_text().count("\ndef check_")
