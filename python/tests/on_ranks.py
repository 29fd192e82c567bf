"""The cases of test_mpi.py. Every rank runs each, and a failed assertion aborts them all."""

import kiln
import kiln.mpi
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from mpi4py import MPI

comm = MPI.COMM_WORLD
IS_LAST = comm.rank == comm.size - 1
DEVICE = "cuda" if kiln.gpu_count() else "cpu"
SIDE = 40
line = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(SIDE, SIDE))
WHOLE = sp.csr_array(sp.kronsum(line, line))
B = np.random.default_rng(1).standard_normal(SIDE**2)
# The middle one of three ranks has no rows.
OWN = slice(*([0, 1600] if comm.size == 1 else [0, 701, 701, 1600])[comm.rank :][:2])


def gathered(share):
    return np.concatenate(comm.allgather(share))


def residual(x, whole=WHOLE):
    return np.linalg.norm(B - whole @ gathered(x)) / np.linalg.norm(B)


def check_products_and_new_values():
    A = kiln.mpi.SparseMatrix(WHOLE[OWN], device=DEVICE)
    assert (A.shape, A.nnz, A.rows) == (WHOLE.shape, WHOLE.nnz, range(OWN.start, OWN.stop))
    np.testing.assert_allclose(gathered(A @ B[OWN]), WHOLE @ B, atol=1e-13)
    A.replace_values(2 * WHOLE[OWN])
    np.testing.assert_allclose(gathered(A @ B[OWN]), 2 * WHOLE @ B, atol=1e-13)
    A.replace_values(3 * WHOLE[OWN].data)
    np.testing.assert_allclose(gathered(A @ B[OWN]), 3 * WHOLE @ B, atol=1e-13)
    single = kiln.mpi.SparseMatrix(WHOLE[OWN], dtype="float32", device=DEVICE)
    assert (single @ B[OWN].astype("float32")).dtype == np.float32


def check_solvers():
    A = kiln.mpi.SparseMatrix(WHOLE[OWN], device=DEVICE)
    x, result = kiln.mpi.solve(A, B[OWN], rtol=1e-9)
    assert residual(x) < 1.05e-9
    assert result.choice.startswith("the matrix is symmetric")
    M = kiln.Multigrid(A, near_nullspace=np.ones(len(A.rows)))
    alone = kiln.Multigrid(kiln.SparseMatrix(WHOLE, device="cpu"))
    assert [level[:2] for level in M.levels] == [level[:2] for level in alone.levels]
    np.testing.assert_allclose(gathered(M @ B[OWN]), alone @ B, atol=1e-3)
    A.replace_values(5 * WHOLE[OWN])
    for method in (kiln.cg, kiln.mpi.minres, kiln.mpi.fgmres):
        x, result = method(A, B[OWN], rtol=1e-9, M=M)
        assert residual(x, 5 * WHOLE) < 1.05e-9
        assert result.iterations <= 14


def check_functions_of_the_user():
    A, seen = kiln.mpi.SparseMatrix(WHOLE[OWN]), []
    options = {"rtol": 1e-9, "M": lambda r: r / 4, "callback": seen.append}
    x, result = kiln.cg(lambda v: A @ v, B[OWN], comm=comm, **options)
    assert residual(x) < 1.05e-9
    assert len(seen) == result.iterations == kiln.cg(A, B[OWN], rtol=1e-9)[1].iterations


def check_assembly_and_files():
    entries = WHOLE.tocoo()
    dealt = slice(comm.rank, None, comm.size)
    rows, columns, values = (array[dealt] for array in (entries.row, entries.col, entries.data))
    shape = (OWN.stop - OWN.start, SIDE**2)
    A = kiln.mpi.SparseMatrix.from_triplets(
        shape, rows, columns, -values, device=DEVICE, replaceable=True
    )
    A.replace_values(values)
    b = A.assemble_vector(np.arange(SIDE**2)[dealt], B[dealt])
    np.testing.assert_array_equal(b, B[OWN])
    kiln.mpi.write_vector("x.mtx", kiln.solve(A, b, rtol=1e-9)[0])
    if comm.rank == 0:
        scipy.io.mmwrite("A.mtx", WHOLE)
    read = kiln.mpi.SparseMatrix("A.mtx")
    x = read.read_vector("x.mtx")
    np.testing.assert_array_equal(gathered(x), scipy.io.mmread("x.mtx").ravel())
    np.testing.assert_allclose(gathered(read @ x), B, atol=1e-7)


def check_that_one_rank_fails_all():
    A = kiln.mpi.SparseMatrix(WHOLE[OWN], device=DEVICE)
    b = B[OWN]

    def failing(r):
        if IS_LAST:
            raise ZeroDivisionError("in the user's function")
        return A @ r

    def on_last(wrong, right):
        return wrong if IS_LAST else right

    for words, call in {
        "TypeError: 'source' must be": lambda: kiln.mpi.SparseMatrix(on_last(3, WHOLE[OWN])),
        "'x' has": lambda: A @ on_last(b[1:], b),
        "'b' must be f64": lambda: kiln.solve(A, on_last(b.astype("float32"), b)),
        "there is no option 'tol'": lambda: kiln.cg(A, b, **on_last({"tol": 1}, {})),
        "in the user's function": lambda: kiln.cg(A, b, M=failing),
        "'near_nullspace' has the shape": lambda: kiln.Multigrid(
            A, near_nullspace=on_last(b[1:], b)
        ),
        "do not lie where": lambda: A.replace_values(on_last(WHOLE[OWN][::-1], 2 * WHOLE[OWN])),
    }.items():
        with pytest.raises(kiln.Error, match=f"(?s)^rank {comm.size - 1}: .*{words}"):
            call()
    with pytest.raises(TypeError, match="no matrix across ranks"):
        kiln.Ilu(A)
    assert residual(kiln.solve(A, b, rtol=1e-9)[0]) < 1.05e-9


for name, check in list(globals().items()):
    if name.startswith("check_"):
        check()
        if comm.rank == 0:
            print(name, "passed")
