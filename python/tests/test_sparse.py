"""Matrices and solvers."""

import pickle
import signal

import kiln
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from conftest import library
from scipy.sparse import linalg


def poisson(side):
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side))
    return sp.kronsum(line, line).tocsr()


def unsymmetric(seed):
    """Every seed gives the same places, which are symmetric."""
    matrix = poisson(6)
    matrix.data *= np.random.default_rng(seed).uniform(0.5, 1, matrix.nnz)
    return (matrix + 3 * sp.eye(36)).tocsr()


def unsorted(matrix):
    order = np.lexsort((-matrix.indices, matrix.tocoo().row))
    return sp.csr_matrix((matrix.data[order], matrix.indices[order], matrix.indptr))


def dense(matrix):
    return matrix @ np.eye(matrix.shape[1], dtype=matrix.dtype)


def test_a_matrix(xp, tmp_path):
    source = sp.random(30, 20, 0.3, "coo", random_state=0)
    scipy.io.mmwrite(tmp_path / "a.mtx", source, precision=17)
    block = np.arange(60.0).reshape(20, 3)
    for matrix in (kiln.SparseMatrix(s, device=xp.device) for s in (source, tmp_path / "a.mtx")):
        assert (matrix.shape, matrix.nnz) == (source.shape, source.nnz)
        assert xp.host(matrix @ xp(block)) == pytest.approx(source @ block)
        assert xp.host(matrix.T @ xp([1.0] * 30)) == pytest.approx(source.T @ np.ones(30))
        assert (matrix.diagonal() == source.diagonal()).all()
    x = block[:, 0]
    residual = kiln.fuse("lambda A, x, b: b - A @ x")(matrix, xp(x), xp([1.0] * 30))
    assert xp.host(residual) == pytest.approx(1 - source @ x)
    assert linalg.lsqr(matrix, source @ x, atol=1e-13, btol=1e-13)[0] == pytest.approx(x, abs=1e-6)
    matrix.replace_values(2 * source)
    assert matrix.rmatvec(np.ones(30)).sum() == pytest.approx(2 * source.sum())
    with pytest.raises(ValueError, match="the matrix has 20 columns"):
        matrix @ xp([1.0])
    with pytest.raises(TypeError, match="'source' must be a sparse matrix"):
        kiln.SparseMatrix(block)


@pytest.mark.parametrize("form", [sp.csc_matrix, sp.coo_array, sp.lil_matrix, unsorted])
def test_new_values_come_as_a_matrix_where_their_order_is_in_doubt(form):
    matrix, new = kiln.SparseMatrix(form(unsymmetric(0))), unsymmetric(1)
    with pytest.raises(ValueError, match="order of these values is in doubt"):
        matrix.replace_values(new.data)
    matrix.replace_values(form(new))
    assert (dense(matrix) == new.toarray()).all()
    moved = new[:, np.roll(np.arange(36), 1)]
    for other in (moved, sp.eye(36), sp.hstack([new, sp.csr_matrix((36, 1))])):
        with pytest.raises(ValueError, match="do not lie where"):
            matrix.replace_values(other)
    assert (dense(matrix) == new.toarray()).all()


def test_a_transpose_and_its_solver_follow_new_values(xp):
    matrix, b = kiln.SparseMatrix(unsymmetric(0), device=xp.device), np.arange(36.0)
    solver = kiln.Solver("gmres", matrix.T, rtol=1e-12)
    solver.solve(b)
    new = unsymmetric(1)
    matrix.replace_values(xp(new.data))
    assert solver.solve(b)[0] == pytest.approx(linalg.spsolve(new.T, b))
    matrix.T.replace_values(new)
    assert (dense(matrix) == new.T.toarray()).all()
    assert (dense(matrix.T.T.T) == new.toarray()).all()
    with pytest.raises(ValueError, match="in doubt"):
        matrix.T.replace_values(new.data)


def test_a_matrix_of_ones_takes_values_only_if_it_has_room():
    with pytest.raises(kiln.Error, match="replaceable=True"):
        kiln.SparseMatrix(sp.eye(3)).replace_values(2 * sp.eye(3))
    matrix = kiln.SparseMatrix(sp.eye(3), replaceable=True)
    transpose = matrix.T
    matrix.replace_values(2 * sp.eye(3))
    assert transpose.diagonal().tolist() == [2, 2, 2]


def test_a_float32_matrix_multiplies_float64_vectors_in_float64():
    source, b = poisson(12).astype("float32"), np.random.default_rng(0).random(144)
    matrix = kiln.SparseMatrix(source)
    assert matrix @ b == pytest.approx(source @ b, rel=1e-12)
    assert matrix.matvec(b[:, None]) == pytest.approx(source @ b[:, None], rel=1e-12)
    x, _ = linalg.cg(matrix, b, rtol=1e-12)
    assert np.linalg.norm(source @ x - b) < 1e-11 * np.linalg.norm(b)


def test_values_are_converted():
    twice = sp.coo_matrix((np.array([100, 100], "int8"), ([0, 0], [1, 1])), (2, 2))
    assert dense(kiln.SparseMatrix(twice, dtype="float32")).tolist() == [[0, 200], [0, 0]]
    assert kiln.SparseMatrix(poisson(2), dtype=np.float32).dtype == "float32"
    both = poisson(2) * (1 + 2j)
    assert (dense(kiln.SparseMatrix(both.real)) == poisson(2).toarray()).all()
    with pytest.raises(TypeError, match="'source' holds complex numbers"):
        kiln.SparseMatrix(both, dtype="float64")


def test_sparse_tensors():
    torch = library("torch")
    values = torch.tensor([[1, 2], [0, 3]])
    matrix = kiln.SparseMatrix(values.to_sparse_csc(), dtype=torch.float32)
    matrix.T.replace_values((2 * values.T).to_sparse())
    assert dense(matrix).tolist() == [[2, 4], [0, 6]]


def test_matrices_and_solvers_can_be_pickled(xp):
    source, b = unsymmetric(0)[:, ::-1], np.ones(36)
    matrix = kiln.SparseMatrix(source, device=xp.device)
    solver = kiln.Solver("gmres", matrix.T, rtol=1e-12, restart=36)
    copy, solver = pickle.loads(pickle.dumps((matrix, solver)))
    assert (copy.device, (dense(copy) == source.toarray()).all()) == (matrix.device, True)
    assert solver.solve(b)[0] == pytest.approx(linalg.spsolve(source.T, b))


@pytest.mark.parametrize("solve", [kiln.cg, kiln.bicgstab, kiln.gmres])
def test_solvers(xp, solve):
    source, b = poisson(12), np.ones(144)
    matrix = kiln.SparseMatrix(source, device=xp.device)
    x, result = solve(matrix, xp(b), rtol=1e-10, preconditioner="jacobi", history=True)
    assert (result.converged, result.status, len(result.history)) == (
        True,
        "converged",
        result.iterations + 1,
    )
    assert xp.host(x) == pytest.approx(linalg.spsolve(source, b))
    assert solve(matrix, xp(b), x)[1].iterations == 0
    assert solve(matrix, b, max_iterations=2)[1].status == "max_iterations"
    with pytest.raises(ValueError, match="'preconditioner' is 'sor'"):
        solve(matrix, b, preconditioner="sor")


def test_a_failed_solve_is_false_and_names_its_cause():
    source, b = sp.diags([-5.0, 1.0, 5.0], [-1, 0, 1], (2000, 2000)), np.ones(2000)
    x, result = kiln.cg(kiln.SparseMatrix(source), b)
    assert (bool(result), result.status) == (False, "unsymmetric")
    assert np.linalg.norm(b - source @ x) <= np.linalg.norm(b)
    assert kiln.cg(kiln.SparseMatrix(poisson(3)), np.ones(9))[1]


def test_a_signal_stops_a_solve():
    """CG needs half a million iterations on this line."""
    matrix = kiln.SparseMatrix(sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (10**6, 10**6)))
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            kiln.cg(matrix, np.ones(10**6), max_iterations=2**62)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
