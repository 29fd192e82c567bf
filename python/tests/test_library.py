"""kiln's own rows, sorts, hash tables, matrices and solvers."""

import signal
from concurrent.futures import ThreadPoolExecutor

import kiln
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from scipy.sparse import linalg


def poisson(side):
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side))
    return sp.kronsum(line, line).tocsr()


def test_built_in_rows(xp):
    x, key = xp([3, 1, 2], "float32"), xp([7, 7, 4], "int32")
    assert xp.host(kiln.dot(x, x)) == 14
    assert xp.host(kiln.exclusive_scan(key)).tolist() == [0, 7, 14]
    assert xp.host(kiln.exclusive_scan(key, 5)).tolist() == [5, 12, 19]
    assert xp.host(kiln.select_greater(x, 1.5)).tolist() == [3, 2]
    assert [xp.host(r).tolist() for r in kiln.sum_by_key(key, x)] == [[7, 4], [4, 2]]
    assert xp.host(kiln.segmented_sum(x, xp([0, 1, 3]))).tolist() == [3, 3]
    assert "dot" in dir(kiln)
    assert not hasattr(kiln, "dott")
    with pytest.raises(TypeError, match="dot: 'b' must be an array of f32"):
        kiln.dot(x, key)
    with pytest.raises(ValueError, match="does not fit i32"):
        kiln.select_greater(key, 2**40)


def test_sorts(xp):
    host = np.random.default_rng(0).integers(0, 50, 1000).astype("float32")
    keys, order = xp(host), np.argsort(-host, stable=True)
    assert (xp.host(kiln.sort(keys)) == np.sort(host)).all()
    assert (xp.host(kiln.argsort(keys, descending=True)) == order).all()
    assert (xp.host(kiln.sort_by_key(keys, xp(range(1000)), descending=True)[1]) == order).all()
    assert (xp.host(kiln.top_k(keys, 5)[1]) == order[:5]).all()
    assert (xp.host(keys) == host).all()
    with pytest.raises(ValueError, match="'keys' must have one axis"):
        kiln.sort(keys.reshape(2, 500))


def test_a_hash_map(xp):
    table = kiln.HashMap("int64", np.float32, device=xp.device)
    keys = xp([7, 9, 7])
    table.insert(keys, xp([1, 2, 4], "float32"), "sum")
    table.erase(xp([9]))
    assert xp.host(table.find(keys, -1)).tolist() == [5, -1, 5]
    assert table.contains(np.array([[7], [8]])).tolist() == [[True], [False]]
    assert [xp.host(r).tolist() for r in table.entries(like=keys)] == [[7], [5]]
    assert xp.host(kiln.fuse("lambda H, k: np.sum(H.get(k, 1))")(table, keys)) == 11
    kiln.fuse("def count(H, k):\n H[k] += 1")(table, xp(range(1000)))
    assert (len(table), table.find(np.array([7]), 0)[0]) == (1000, 6)
    with pytest.raises(TypeError, match="'keys' must be i64, not i32"):
        table.erase(xp([9], "int32"))


def test_threads_share_a_table():
    table = kiln.HashMap("int64", "int64")
    keys = np.arange(20_000)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: table.insert(keys, keys, "sum"), range(16)))
    assert (table.find(keys, 0) == 16 * keys).all()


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
    matrix.replace_values(xp([2.0] * source.nnz))
    assert matrix.rmatvec(np.ones(30)).sum() == 2 * source.nnz
    with pytest.raises(ValueError, match="the matrix has 20 columns"):
        matrix @ xp([1.0])
    with pytest.raises(TypeError, match="'source' must be a sparse matrix"):
        kiln.SparseMatrix(block)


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
    with pytest.raises(ValueError, match="'preconditioner' is 'ilu'"):
        solve(matrix, b, preconditioner="ilu")


def test_a_signal_stops_a_solve():
    """CG makes no headway on this unsymmetric matrix, and would never end."""
    matrix = kiln.SparseMatrix(sp.diags([-5.0, 1.0, 5.0], [-1, 0, 1], (2000, 2000)))
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            kiln.cg(matrix, np.ones(2000), max_iterations=2**62)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
