"""Descriptors, forks, exits and memory: what a long-running program does around kiln."""

import gc
import pickle
import platform
import pydoc
import subprocess
import sys
import tracemalloc
from pathlib import Path

import kiln
import numpy as np
import pytest
from conftest import output_of


def test_closing_all_descriptors_changes_no_kernel():
    script = """
        import os, kiln, numpy as np
        print(kiln.fuse("lambda x: x + 1")(np.ones(1)))
        os.closerange(3, 256)
        print(kiln.fuse("lambda x: x * 100")(np.ones(1)))
    """
    assert output_of(script).split() == ["[2.]", "[100.]"]


def test_a_function_that_is_defined_again_leaks_nothing():
    def held_after(calls):
        for _ in range(calls):

            @kiln.fuse
            def twice(x):
                return 2 * x

            assert twice(np.ones(1)) == 2
        gc.collect()
        maps = Path("/proc/self/maps").read_text().count("kiln-row")
        return len([*Path("/proc/self/fd").iterdir()]), maps, tracemalloc.get_traced_memory()[0]

    held_after(1)
    tracemalloc.start()
    before, after = held_after(20), held_after(200)
    tracemalloc.stop()
    assert after[:2] == before[:2]
    assert after[2] - before[2] < 100_000


def test_a_fork_while_another_thread_uses_a_table():
    script = """
        import os, threading, kiln, numpy as np
        table, keys = kiln.HashMap("int64", "int64", device="cpu"), np.arange(200_000)
        table.insert(keys, keys)
        def work():
            while True:
                table.insert(keys, keys, "sum")
        threading.Thread(target=work, daemon=True).start()
        for _ in range(10):
            if (child := os.fork()) == 0:
                found = table.find(keys, 0)
                os._exit(int(not (found == found[1] * keys).all()))
            assert os.waitpid(child, 0)[1] == 0
        print("whole")
    """
    assert output_of(script) == "whole"


def test_a_child_imports_kiln_after_its_parent_used_openmp():
    script = """
        import ctypes, os, numpy as np
        nothing = ctypes.cast(ctypes.CDLL(None).getpid, ctypes.c_void_p)
        ctypes.CDLL("libgomp.so.1").GOMP_parallel(nothing, None, 2, 0)
        if (child := os.fork()) == 0:
            import kiln
            kiln.set_cpu_threads(2)
            os._exit(int(kiln.reduce_sum(np.ones(1 << 22)) != 1 << 22))
        print(os.waitpid(child, 0)[1])
    """
    assert output_of(script) == "0"


@pytest.mark.parametrize(
    "call", ["kiln.sort(x)", "kiln.dot(x, x)", "table.insert(k, x)", "kiln.cg(A, x, rtol=1e-14)"]
)
def test_a_daemon_thread_inside_kiln_at_exit(call):
    script = f"""
        import threading, time, kiln, numpy as np, scipy.sparse as sp
        x, k = np.ones(20_000), np.arange(20_000)
        A = kiln.SparseMatrix(sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (20_000, 20_000)))
        table = kiln.HashMap("int64", "float64")
        def work():
            while True:
                {call}
        threading.Thread(target=work, daemon=True).start()
        class Slow:  # It lets the thread ask for the GIL while Python shuts down.
            def __del__(self, sleep=time.sleep):
                sleep(0.3)
        import sys
        sys.slow = Slow()
        time.sleep(0.1)
        print("ending")
    """
    assert output_of(script) == "ending"


def test_the_scratch_of_a_large_sort_goes_back():
    script = """
        import kiln, numpy as np
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * 4096 >> 20
        x = np.random.default_rng(0).random(1 << 24)
        kiln.sort(x[:1000])
        before = resident()
        kiln.sort(x)
        print(resident() - before)
        kiln.release_memory()
    """
    assert int(output_of(script)) < 32


def test_functions_reach_another_process(tmp_path):
    rate, table = 3, tmp_path / "mine.toml"
    table.write_text('version = 1\nnamespace = "mine"\n[map.less]\nin = ["a"]\nexpr = "a - 1"')
    sent = pickle.dumps(
        [
            kiln.kernel(lambda x, more=1: rate * x + more),
            kiln.load(table).less,
            kiln.fuse(lambda x: 2 - rate * x),
        ]
    )
    table.unlink()
    script = "import sys, pickle, numpy\n"
    script += "for f in pickle.load(sys.stdin.buffer): print(f(numpy.ones(1)))"
    assert (
        subprocess.check_output([sys.executable, "-c", script], input=sent)
        == b"[4.]\n[0.]\n[-1.]\n"
    )


def test_a_module_without_vector_maths_still_runs_kernels_that_call_them(tmp_path):
    """So it is with a wheel that was built for an older glibc. The kernel must bring its own."""
    script = f"""
        import os
        os.environ["KILN_CACHE_DIR"] = {str(tmp_path)!r}
        import kiln, numpy as np
        from kiln import _compile
        _compile._module_has_vector_maths = lambda: False
        x = np.linspace(0.1, 9, 1000)
        print(np.allclose(kiln.fuse("lambda x: np.log(x) * np.sin(x)")(x), np.log(x) * np.sin(x)))
    """
    assert output_of(script).split() == ["True"]
    shared_objects = [
        content
        for path in tmp_path.rglob("*")
        if path.is_file() and b"_native" in (content := path.read_bytes()) and b"ELF" in content
    ]
    has_libmvec = kiln._native.cpu_isa() != "baseline" and platform.libc_ver()[1] >= "2.35"
    assert any(b"kiln_erfc_" in content for content in shared_objects) == has_libmvec


@pytest.mark.parametrize("decorator", [kiln.fuse, kiln.kernel])
def test_help_shows_a_functions_own_signature(decorator):
    @decorator
    def scaled(x, factor=2.0):
        """Its own words."""
        return x * factor

    shown = pydoc.render_doc(scaled, renderer=pydoc.plaintext)
    assert "scaled(x, factor=2.0)" in shown
    assert "Its own words." in shown
