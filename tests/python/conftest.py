"""Where the build is, and a last line that tools/count_tests.py can total."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).resolve().parents[2]
# What these tests check does not depend on the optimiser, which would take most of their time.
QUICK_CXX = ROOT / "tools/unoptimised-c++"

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=300
)
settings.load_profile("seeded")


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def library_flags(build):
    """Those that link a program with the build's library, static or shared."""
    return (f"-L{build}/src", f"-Wl,-rpath,{build}/src", "-lkiln", "-fopenmp", "-lz", "-ldl")


def run(*command, status=0, env=None, **options):
    """Run a command, and require its exit status."""
    result = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        errors="replace",
        env=os.environ | (env or {}),
        check=False,
        **options,
    )
    assert result.returncode == status, (result.stdout + result.stderr)[-4000:]
    return result


@pytest.fixture(scope="session")
def build():
    if "KILN_BUILD" not in os.environ:
        pytest.skip("KILN_BUILD does not name a build folder; run this through meson test")
    return Path(os.environ["KILN_BUILD"])


@pytest.fixture(scope="session")
def bench(build):
    if not (build / "bench/kiln-bench").exists():
        pytest.skip("kiln-bench is not part of this build")
    return build / "bench/kiln-bench"


def pytest_unconfigure(config):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (
        len(stats.get(k, ())) for k in ("passed", "failed", "error", "skipped")
    )
    print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
