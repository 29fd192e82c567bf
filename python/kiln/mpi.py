"""Sparse matrices and solvers across the ranks of MPI, through mpi4py.

Every call is collective. An error on one rank raises `kiln.Error` on all. A vector is an ordinary
array of the rank's share. The solvers here are those of `kiln`, which take either kind of matrix.
"""

import os
from importlib import import_module
from typing import Any, Self

import numpy as np

from . import _native
from ._csr import csr_of, is_sparse
from ._devices import CPU, device_name, device_number
from ._preconditioners import Multigrid, contiguous
from ._solve import Solver, bicgstab, cg, fgmres, gmres, minres, solve
from ._sort import vector
from ._team import System, team_of, together
from ._types import FLOATS, INDICES, LONG, Array, type_number

__all__ = [
    "Multigrid",
    "Solver",
    "SparseMatrix",
    "bicgstab",
    "cg",
    "device_of_rank",
    "fgmres",
    "gmres",
    "minres",
    "solve",
    "write_vector",
]

if not hasattr(_native, "mpi_library"):
    raise ImportError(
        "this kiln was built without MPI; install it again with "
        "`pip install -Csetup-args=-Dmpi=enabled '.[mpi]'`"
    )
MPI = import_module("mpi4py.MPI")
if (_theirs := MPI.Get_library_version().rstrip("\0")) != (_ours := _native.mpi_library()):
    raise ImportError(
        f"mpi4py runs on {_theirs[:60]!r}, but kiln on {_ours[:60]!r}; build both with one MPI"
    )


def device_of_rank(comm: Any = MPI.COMM_WORLD) -> str:
    """One of the machine's GPUs, by the rank's place on that machine; or else "cpu"."""
    team_of(comm)
    return device_name(_native.device_of_rank(comm.py2f()))


def _ranges(
    name: str, *arrays: tuple[Array, list[int]]
) -> tuple[_native.Operation, list[_native.Range]]:
    """They last as long as the operation, which is where the first array is."""
    plain = [
        (contiguous(np.asarray(a) if isinstance(a, list | tuple) else a), types)
        for a, types in arrays
    ]
    operation = _native.Operation(plain[0][0], name)
    return operation, [vector(operation, array, name, types)[0] for array, types in plain]


class SparseMatrix:
    """A matrix whose rows follow one another by rank.

    `source` has this rank's rows, with the columns of the whole matrix: a sparse matrix of SciPy,
    CuPy or PyTorch. Or it is the path of a Matrix Market file, which the ranks share out evenly.
    The other arguments are those of `kiln.SparseMatrix`, but "cuda" means this rank's own GPU.

    `shape` and `nnz` are of the whole matrix. `rows` is the range of this rank's share of b and of
    A @ x, and `cols` that of its share of x. `ghosts` counts what a product fetches from others.
    """

    __array_ufunc__ = None

    _fingerprint: tuple[int, int] | None

    def __init__(
        self,
        source: Any,
        comm: Any = MPI.COMM_WORLD,
        *,
        device: str | None = None,
        dtype: Any = None,
        replaceable: bool = False,
    ) -> None:
        self._join(comm)
        with together(self._team):
            spelt = None if dtype is None else LONG[type_number(dtype, "dtype", FLOATS)]
            if isinstance(source, str | os.PathLike):
                number = LONG.index(spelt or "float64")
                place = self._place(device, self._own_device)
                made = _native.matrix_of_file(
                    comm.py2f(), os.fspath(source), number, place, replaceable
                )
            else:
                csr = csr_of(source, "source", spelt)
                operation, (values, offsets, columns) = _ranges(
                    "source", (csr.values, FLOATS), (csr.offsets, INDICES), (csr.columns, INDICES)
                )
                number, place = values.type, self._place(device, operation.device)
                made = _native.matrix_of_rows(
                    comm.py2f(), *csr.shape, offsets, columns, values, place, replaceable
                )
                self._has_known_order, self._fingerprint = csr.is_as_given, csr.fingerprint()
            self._adopt(made, number, place)

    @classmethod
    def from_triplets(
        cls,
        shape: tuple[int, int],
        rows: Array,
        columns: Array,
        values: Array,
        comm: Any = MPI.COMM_WORLD,
        *,
        device: str | None = None,
        replaceable: bool = False,
    ) -> Self:
        """From entries in the rows of any rank, as finite elements give them.

        `shape` has the count of this rank's rows, and that of all columns. Duplicates are summed,
        and an entry with a negative index is left out.
        """
        self = cls.__new__(cls)
        self._join(comm)
        with together(self._team):
            operation, (v, i, j) = _ranges(
                "triplets", (values, FLOATS), (rows, INDICES), (columns, INDICES)
            )
            place = self._place(device, operation.device)
            made = _native.matrix_of_triplets(comm.py2f(), *shape, i, j, v, place, replaceable)
            self._has_known_order = True
            self._adopt(made, v.type, place)
        return self

    def _join(self, comm: Any) -> None:
        self._team = team_of(comm)
        self._own_device = _native.device_of_rank(comm.py2f())
        self._has_known_order = False
        self._fingerprint = None
        self._revision = 0

    def _place(self, device: str | None, default: int) -> int:
        if device == "cuda" and self._own_device != CPU:
            return self._own_device
        return default if device is None else device_number(device)

    def _adopt(self, native: _native.RankMatrix, number: int, place: int) -> None:
        self._native, self._type, self._device = native, number, place
        rows, cols, self.nnz, first_row, own_rows, first_col, own_cols, self.ghosts = native.facts()
        self.shape = (rows, cols)
        self.rows = range(first_row, first_row + own_rows)
        self.cols = range(first_col, first_col + own_cols)
        self.dtype, self.device = np.dtype(LONG[number]), device_name(place)

    def _as_system(self) -> System:
        return System(
            self._native.system(),
            self._team,
            len(self.rows),
            self._type,
            self._device,
            lambda: self._revision,
        )

    def __repr__(self) -> str:
        return (
            f"<kiln.mpi.SparseMatrix {self.shape} of {self.dtype}, {self.nnz} entries; "
            f"rows {self.rows.start} to {self.rows.stop} on {self.device}>"
        )

    def __matmul__(self, x: Array) -> Array:
        """From this rank's share of x to its share of A x."""
        with together(self._team):
            operation = _native.Operation(x, "x", self._device)
            taken = vector(operation, x, "x", [self._type])[0]
            made, y = operation.make([len(self.rows)], self._type)
            self._native.multiply(taken, y)
            return operation.finish(made)[0]

    def replace_values(self, values: Any) -> None:
        """Takes this rank's rows again, with other values in the same places; or only the values.

        Those have the order of the triplets, or of CSR with sorted columns and no duplicates.
        """
        with together(self._team):
            if is_sparse(values):
                csr = csr_of(values, "values", self.dtype.name)
                if csr.fingerprint() != self._fingerprint:
                    raise ValueError(
                        "these entries do not lie where those of the rows that this rank gave did; "
                        "build another SparseMatrix"
                    )
                values = csr.values
            elif not self._has_known_order:
                raise ValueError(
                    "the order of these values is in doubt, since the matrix was not built from "
                    "triplets, or from CSR with sorted columns and no duplicates"
                )
            _held, (taken,) = _ranges("values", (values, [self._type]))
            self._native.replace_values(taken)
        self._revision += 1

    def assemble_vector(self, indices: Array, values: Array) -> Array:
        """This rank's share of the sums of all ranks' values, by their indices, which are rows.

        A negative index is left out. The result is an array such as `values` is.
        """
        with together(self._team):
            operation, (v, i) = _ranges("entries", (values, [self._type]), (indices, INDICES))
            made, share = operation.make([len(self.rows)], self._type)
            self._native.assemble_vector(i, v, share)
            return operation.finish(made)[0]

    def read_vector(self, path: str | os.PathLike[str]) -> Array:
        """This rank's share of a Matrix Market vector, as a NumPy array."""
        with together(self._team):
            return np.frombuffer(self._native.read_vector(os.fspath(path)), self.dtype)


def write_vector(path: str | os.PathLike[str], share: Array, comm: Any = MPI.COMM_WORLD) -> None:
    """Writes the ranks' shares as one Matrix Market vector."""
    with together(team_of(comm)):
        _held, (taken,) = _ranges("share", (share, FLOATS))
        _native.write_across(comm.py2f(), os.fspath(path), taken)
