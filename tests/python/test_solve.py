"""`kiln-bench solve` and the graph examples, against SciPy."""

import io
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from conftest import run
from scipy.sparse import csgraph, linalg
from study import report

SUITE = Path(os.environ.get("KILN_SHARED", "")) / "matrices/suite"
RTOL = 1e-8
MOST = 3000


def solve(bench, folder, *arguments):
    """x, the record, and how the program ended."""
    command = [bench, "solve", *map(str, arguments), "--json", folder / "r.json"]
    ending = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ending.stdout, ending.stderr
    (record,) = json.loads((folder / "r.json").read_text())["records"]
    return scipy.io.mmread(io.StringIO(ending.stdout)).ravel(), record, ending


def by_scipy(method, a, b, inverse):
    """x and the iterations. kiln's GMRES has its preconditioner on the right."""
    steps = []
    count = {"callback": lambda _: steps.append(1), "rtol": RTOL}
    with np.errstate(all="ignore"):
        if method == "gmres":
            options = {"restart": 30, "maxiter": MOST // 30, "callback_type": "pr_norm"}
            return inverse @ linalg.gmres(a @ inverse, b, **options, **count)[0], len(steps)
        return getattr(linalg, method)(a, b, M=inverse, maxiter=MOST, **count)[0], len(steps)


def compare(bench, folder, path, method, preconditioner):
    """Says whether both converge. kiln must be truthful either way."""
    a = scipy.io.mmread(path).tocsr()
    b = a @ np.linspace(1, 2, a.shape[0])
    scipy.io.mmwrite(folder / "b.mtx", b[:, None], precision=17)
    options = ("--method", method, "--preconditioner", preconditioner, "--max-iterations", MOST)
    x, record, ending = solve(bench, folder, path, folder / "b.mtx", *options)

    def residual(v):
        return np.linalg.norm(b - a @ v) / np.linalg.norm(b)

    assert np.isfinite(x).all()
    assert (record["residual"] or 0) == pytest.approx(residual(x), rel=1e-3, abs=1e-14)
    assert (ending.returncode == 0) == (residual(x) <= RTOL)
    assert ("not converged" in ending.stderr) == (ending.returncode == 1)
    inverse = sp.diags(1 / a.diagonal() if preconditioner == "jacobi" else np.ones(len(b)))
    theirs, iterations = by_scipy(method, a, b, inverse)
    assert (ending.returncode == 0) == (residual(theirs) <= RTOL)
    if ending.returncode == 0:
        # Rounding soon sends BiCGSTAB its own way.
        slack = 0.25 if method == "bicgstab" else 0.02
        assert record["iterations"] == pytest.approx(iterations, rel=slack, abs=1)
        assert np.linalg.norm(x - theirs) <= 1e-2 * np.linalg.norm(theirs)
    return ending.returncode == 0


@pytest.fixture
def poisson(tmp_path):
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (25, 25))
    scale = sp.diags(1.0 + np.arange(625) % 3)
    scipy.io.mmwrite(tmp_path / "poisson.mtx", scale @ sp.kronsum(line, line) @ scale)
    return tmp_path / "poisson.mtx"


@pytest.mark.parametrize("method", ["cg", "bicgstab", "gmres"])
@pytest.mark.parametrize("preconditioner", ["none", "jacobi"])
def test_a_synthetic_system(bench, tmp_path, poisson, method, preconditioner):
    assert compare(bench, tmp_path, poisson, method, preconditioner)


@pytest.mark.parametrize(
    ("name", "method", "preconditioner", "converges"),
    [
        ("bcsstk17", "cg", "jacobi", True),
        ("bcsstk17", "cg", "none", False),
        ("FEM_3D_thermal1", "bicgstab", "jacobi", True),
        ("FEM_3D_thermal1", "gmres", "none", True),
        ("raefsky2", "bicgstab", "jacobi", True),
        ("cage4", "gmres", "jacobi", True),
        ("olm1000", "cg", "none", False),
        ("olm1000", "gmres", "none", False),
        ("west2021", "bicgstab", "none", False),
        ("west2021", "gmres", "none", False),
    ],
)
def test_a_real_system(bench, tmp_path, name, method, preconditioner, converges):
    if not SUITE.is_dir():
        pytest.skip("the shared folder of real matrices is absent")
    assert compare(bench, tmp_path, SUITE / f"{name}.mtx.gz", method, preconditioner) == converges


@pytest.mark.parametrize(
    ("rows", "kernel"),
    [
        ([[2, 1], [1, 3]], "cg_jacobi"),
        ([[2, 1], [0, 3]], "bicgstab_jacobi"),
        ([[0, 1, 0], [1, 0, 2], [0, 2, -1]], "minres_jacobi"),
    ],
)
def test_the_method_is_chosen_from_the_matrix(bench, tmp_path, rows, kernel):
    scipy.io.mmwrite(tmp_path / "a.mtx", sp.coo_matrix(rows, dtype=float))
    x, record, _ = solve(bench, tmp_path, tmp_path / "a.mtx")
    assert record["kernel"] == kernel
    assert np.array(rows) @ x == pytest.approx(1)


def test_x_goes_to_a_file_and_the_report_plots_the_convergence(bench, tmp_path, poisson):
    said = run(bench, "solve", poisson, "--out", "x.mtx", cwd=tmp_path)
    assert not said.stdout
    assert "iterations, true residual" in said.stderr
    assert scipy.io.mmread(poisson) @ scipy.io.mmread(tmp_path / "x.mtx") == pytest.approx(1)
    (results,) = tmp_path.glob("results/*.csv")
    assert report.main([str(results), "--out", str(tmp_path)]) == 0
    assert list(tmp_path.glob("*convergence.png"))


def test_a_b_of_the_wrong_length_is_named(bench, tmp_path, poisson):
    scipy.io.mmwrite(tmp_path / "b.mtx", np.ones((3, 1)))
    said = run(bench, "solve", poisson, "b.mtx", cwd=tmp_path, status=1).stderr
    assert "'b' has 3 elements but the system has 625 rows" in said


def test_the_graph_examples(build, tmp_path):
    rng = np.random.default_rng(1)
    ends = rng.integers(0, 2000, (2, 3000))
    graph = sp.csr_matrix((rng.integers(1, 50, 3000).astype(float), ends), shape=(2000, 2000))
    graph += sp.csr_matrix(([1.0] * 5, ([0] * 5, ends[0, :5])), shape=graph.shape)
    scipy.io.mmwrite(tmp_path / "g.mtx", graph)
    distances = csgraph.dijkstra(graph, indices=0)
    reached = distances[np.isfinite(distances)]
    assert run(build / "examples/shortest_paths", tmp_path / "g.mtx").stdout == (
        f"{len(reached)} nodes are reached; the farthest is {reached.max():g} away\n"
    )
    assert run(build / "examples/connected_components", tmp_path / "g.mtx").stdout == (
        f"{csgraph.connected_components(graph)[0]} components\n"
    )
