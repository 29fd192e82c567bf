"""Sparse algebra, preconditioners, operators of the user's own, and the solve that chooses."""

import importlib.util
import os
import pickle
from pathlib import Path

import kiln
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from conftest import gpu_library, library
from scipy.sparse import linalg

SHARED = Path(os.environ.get("KILN_SHARED", "absent"), "matrices")


def poisson(side):
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side))
    return sp.csr_matrix(sp.kronsum(line, line))


def noise(size):
    return np.random.default_rng(size).standard_normal(size)


def residual(A, x, b):
    return np.linalg.norm(b - A @ x) / np.linalg.norm(b)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        gpu_library("cupy")
    return request.param


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_algebra_agrees_with_scipy(device, dtype):
    a, p = (sp.random(40, cols, 0.15, "csr", dtype, cols) for cols in (40, 9))
    A, P = (kiln.SparseMatrix(m, device=device) for m in (a, p))
    pairs = [
        (A @ A + A, a @ a + a),
        (A.T @ p, a.T @ p),
        (2 * A - a.T, 2 * a - a.T),
        (-P * 3, -p * 3),
    ]
    for found, wanted in [
        *pairs,
        (kiln.galerkin(A, P), p.T @ a @ p),
        (kiln.SparseMatrix(A @ P).T, (a @ p).T),
    ]:
        exported = found.to_scipy()
        assert (found.device, exported.dtype, exported.has_canonical_format) == (
            A.device,
            dtype,
            True,
        )
        np.testing.assert_allclose(exported.toarray(), wanted.toarray(), atol=1e-5)
        x = noise(found.shape[1]).astype(dtype)
        np.testing.assert_allclose(pickle.loads(pickle.dumps(found)) @ x, wanted @ x, atol=1e-4)
        np.testing.assert_allclose(found @ x, wanted @ x, atol=1e-4)
    with pytest.raises(kiln.Error, match="cannot multiply a matrix of 40 by 9"):
        P @ A
    with pytest.raises(TypeError, match="one dtype"):
        A + kiln.SparseMatrix(A, dtype="float32" if dtype == "float64" else "float64")
    with pytest.raises(TypeError):
        A * A


def test_export_to_pytorch(device):
    library("torch")
    tensor = kiln.SparseMatrix(poisson(5), device=device).to_torch()
    assert tensor.device.type == device
    assert (tensor.to_dense().cpu().numpy() == poisson(5)).all()


def test_cupy_takes_matrices_and_preconditioners():
    cupy = gpu_library("cupy")
    A, b = kiln.SparseMatrix(poisson(40), device="cuda"), cupy.asarray(noise(1600))
    assert (kiln.SparseMatrix(poisson(40)).to_cupy() != A.to_cupy()).nnz == 0
    x, info = library("cupyx.scipy.sparse.linalg").cg(
        A.to_cupy(), b, maxiter=12, M=kiln.Multigrid(A)
    )
    assert info == 0
    assert residual(poisson(40), x.get(), b.get()) < 1e-5


@pytest.mark.parametrize(
    ("kind", "most"), [(kiln.Multigrid, 10), (kiln.Ilu, 40), (kiln.BlockJacobi, 100)]
)
def test_scipy_takes_the_preconditioners(device, kind, most):
    a, b = poisson(40), noise(1600)
    A = kiln.SparseMatrix(a, device=device)
    M = kind(A)
    x, info = linalg.cg(a, b, M=pickle.loads(pickle.dumps(M)), maxiter=most)
    assert info == 0
    assert residual(a, x, b) < 1e-5
    before = M @ b
    A.replace_values(4 * a)
    np.testing.assert_allclose(4 * M.matvec(b[:, None]), before[:, None], atol=1e-4)
    assert kiln.cg(A, b, M=M)[1].iterations <= most


def test_multigrid_shows_its_levels():
    M = kiln.Multigrid(poisson(30), coarsening="aggregation")
    assert M.levels[0] == (900, poisson(30).nnz, 1, 0, 0)
    assert str(M).splitlines()[0] == "Smoothed-aggregation multigrid, with levels of f32"
    assert str(M).splitlines()[3].split() == ["1", *map(str, M.levels[1][:2])]
    with pytest.raises(ValueError, match=r"shape \(2, 900\); give 900 rows"):
        kiln.Multigrid(poisson(30), near_nullspace=np.ones((2, 900)))


@pytest.mark.parametrize("method", ["cg", "minres", "bicgstab", "gmres", "fgmres"])
def test_functions_of_the_user(xp, method):
    a, b = poisson(8), noise(64)
    A, diagonal, seen = kiln.SparseMatrix(a, device=xp.device), xp(a.diagonal()), []
    solve = getattr(kiln, method)
    x, result = solve(
        lambda v: A @ v, xp(b), rtol=1e-9, M=lambda r: r / diagonal, callback=seen.append
    )
    assert residual(a, xp.host(x), b) < 1.05e-9
    assert result.iterations == len(seen) == solve(A, xp(b), rtol=1e-9, M="jacobi")[1].iterations
    if method.endswith("gmres"):
        assert seen[-1] == pytest.approx(result.residual, rel=0.1)
    else:
        np.testing.assert_allclose(xp.host(seen[-1]), xp.host(x))
        assert residual(a, xp.host(seen[0]), b) > 0.1


def test_what_scipy_s_solvers_take():
    a, b = poisson(12), noise(144)
    factors = linalg.splu(a.tocsc())
    assert (
        kiln.cg(linalg.aslinearoperator(a), b, M=linalg.LinearOperator(a.shape, factors.solve))[
            1
        ].iterations
        == 1
    )
    assert kiln.cg(a, b, M=sp.eye(144) / 4)[1].iterations == kiln.cg(a.toarray(), b)[1].iterations
    assert kiln.cg(a, b, maxiter=3)[1].iterations == 3
    assert kiln.gmres(a, b, maxiter=3, restart=2)[1].iterations == 6
    assert 1e-4 < np.linalg.norm(b - a @ kiln.minres(a, b, rtol=0, atol=1e-2)[0]) <= 1e-2
    with pytest.raises(TypeError, match="give one"):
        kiln.cg(a, b, M="ilu", preconditioner="ilu")
    with pytest.raises(TypeError, match="no option 'tol'"):
        kiln.cg(a, b, tol=1e-3)


def test_an_error_in_a_function_reaches_the_caller(device):
    A, calls = kiln.SparseMatrix(poisson(8), device=device), []

    def fails_once(r):
        calls.append(r)
        return r + 1 // (len(calls) - 3) * 0

    solver = kiln.Solver("cg", A, M=fails_once)
    with pytest.raises(ZeroDivisionError):
        solver.solve(noise(64))
    assert solver.solve(noise(64))[1]
    with pytest.raises(ValueError, match="'M r' has 63 elements, not 64"):
        kiln.cg(A, noise(64), M=lambda r: r[1:])


def test_solve_chooses_or_raises(xp):
    a, b = poisson(12), noise(144)
    x, result = kiln.solve(a, xp(b), rtol=1e-9)
    assert residual(a, xp.host(x), b) <= 1e-9
    assert (result.method, result.preconditioner) == ("cg", "jacobi")
    assert kiln.solve(a, xp(b), preconditioner="ilu")[1].choice.count("with ilu") == 1
    with pytest.raises(kiln.Error, match="iterations ran out"):
        kiln.solve(a, xp(b), maxiter=2)


def shared(name):
    if not SHARED.is_dir():
        pytest.skip("the shared folder of matrices is absent")
    return SHARED / name


@pytest.mark.parametrize(
    "name",
    [
        "jump3d",
        "aniso2d_rotated",
        "poisson2d_mesh",
        "elasticity3d",
        "convdiff2d",
        "stokes2d",
        "graph_knn",
        "graph_powerlaw",
    ],
)
def test_solve_on_the_shared_model_problems(device, name):
    spec = importlib.util.spec_from_file_location("problems", shared("problems.py"))
    spec.loader.exec_module(problems := importlib.util.module_from_spec(spec))
    a, b, modes = problems.PROBLEMS[name](6000)
    x, _ = kiln.solve(kiln.SparseMatrix(a, device=device), b, rtol=1e-8, near_nullspace=modes)
    assert residual(a, x, b) < 1.05e-8


@pytest.mark.parametrize(
    "name", ["adder_dcop_32", "mcfe", "mhda416", "olm1000", "rdist2", "west2021"]
)
def test_solve_on_real_matrices(device, name):
    a = scipy.io.mmread(shared(f"suite/{name}.mtx.gz")).tocsr()
    b = a @ np.linspace(1, 2, a.shape[0])
    assert (
        residual(a, kiln.solve(kiln.SparseMatrix(a, device=device), b, rtol=1e-8)[0], b) < 1.05e-8
    )
