import os
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from numbers import Real
from typing import Any

import numpy as np

from . import _native
from ._csr import Csr, csr_of, is_sparse, to_cupy, to_scipy, to_torch
from ._devices import CPU, device_name, device_number
from ._lazy.array import Proxy
from ._sort import vector
from ._team import ALONE, System
from ._types import FLOATS, I64, INDICES, LONG, SHORT, Array, type_number


@dataclass
class _Source:
    """What a matrix and its transpose know of the matrix that they were built from."""

    shape: tuple[int, int]
    has_known_order: bool
    fingerprint: tuple[int, int] | None = None
    revision: int = 0
    """How often its values have been replaced."""


class SparseMatrix(_native.Matrix):
    """A matrix on a device, laid out for products. SciPy takes it as a LinearOperator.

    `source` is a sparse matrix of SciPy, CuPy, PyTorch or kiln, or the path of a Matrix Market
    file. The matrix stays on its source's device unless `device` names another; a file's goes to
    the default one. `dtype` converts the values. Arrays on the CPU are copied to a matrix on a GPU,
    and their results back. `replaceable` lets a matrix of ones take other values later.

    `A @ B`, `A + B`, `A - B` and `2 * A` give matrices in plain CSR. If you will multiply many
    vectors by one, `SparseMatrix(C)` gives it the layout that suits it.
    """

    __array_ufunc__ = None

    device: str
    dtype: np.dtype[Any]
    _device: int

    def __init__(
        self,
        source: Any,
        *,
        device: str | None = None,
        dtype: Any = None,
        replaceable: bool = False,
    ) -> None:
        spelt = None if dtype is None else LONG[type_number(dtype, "dtype", FLOATS)]
        self._is_transposed = False
        self._source: _Source
        if isinstance(source, SparseMatrix):
            device = device or source.device
            keeps_type = spelt in (None, source.dtype.name)
            is_as_it_is = keeps_type and device_number(device) == source._device
            source = _native.laid_out(source) if is_as_it_is else source._host_csr(spelt)
        if isinstance(source, _native.Matrix):
            super().__init__(source)
            self._source = _Source(self._facts[:2], has_known_order=True)
        elif isinstance(source, str | os.PathLike):
            number = LONG.index(spelt or "float64")
            super().__init__(os.fspath(source), number, device_number(device), replaceable)
            self._source = _Source(self._facts[:2], has_known_order=False)
        else:
            csr = source if isinstance(source, Csr) else csr_of(source, "source", spelt)
            operation = _native.Operation(csr.values, "source")
            arrays = ((csr.offsets, INDICES), (csr.columns, INDICES), (csr.values, FLOATS))
            ranges = [vector(operation, array, "source", allowed)[0] for array, allowed in arrays]
            place = operation.device if device is None else device_number(device)
            super().__init__(*csr.shape, *ranges, place, replaceable)
            self._source = _Source(csr.shape, csr.is_as_given)
        rows, cols, entries, self._type, self._device = self._facts
        self.shape: tuple[int, int] = (rows, cols)
        self.nnz: int = entries
        self.dtype = np.dtype(LONG[self._type])
        self.device = device_name(self._device)

    def __repr__(self) -> str:
        return (
            f"<kiln.SparseMatrix {self.shape} of {self.dtype}, {self.nnz} entries on {self.device}>"
        )

    def __reduce__(self) -> tuple[object, ...]:
        return _restored, (self._as_built(), self.device, self._stores_values, self._is_transposed)

    def _as_system(self) -> System:
        """It keeps this matrix alive."""
        native = _native.SystemMatrix(self)
        return System(
            native, ALONE, self.shape[0], self._type, self._device, lambda: self._source.revision
        )

    def _as_built(self) -> Csr:
        """The source's CSR in NumPy's arrays, with the present values."""
        shape = self._source.shape
        offsets, columns = np.empty(shape[0] + 1, np.int64), np.empty(self.nnz, np.int32)
        values = np.empty(self.nnz, self.dtype)
        operation = _native.Operation(values, "values")
        arrays = (offsets, columns, values)
        self._download(*(operation.take(a, "csr", INDICES + FLOATS, True)[0] for a in arrays))
        return Csr(shape, offsets, columns, values, self._source.has_known_order)

    def multiply(self, x: Array, *, out: Array = None) -> Array:
        """A x, for a vector or for a block of two axes. A float64 vector gets a float64 product."""
        operation = _native.Operation(x, "x", self._device)
        is_vector = len(getattr(x, "shape", ())) == 1
        types = [*dict.fromkeys([self._type, SHORT.index("f64")])] if is_vector else [self._type]
        taken, shape = operation.take(x, "x", types)
        if len(shape) not in (1, 2) or shape[0] != self.shape[1]:
            raise ValueError(
                f"'x' has the shape {shape}, but the matrix has {self.shape[1]} columns"
            )
        wanted = (self.shape[0], *shape[1:])
        if out is None:
            made, to = operation.make(wanted, taken.type)
        else:
            to, found = operation.take(out, "out", [taken.type], True)
            if found != wanted:
                raise ValueError(f"'out' has the shape {found}, not {wanted}")
        operation.multiply(self, taken, shape[1] if len(shape) == 2 else 1, to)
        if out is None:
            return operation.finish(made)[0]
        operation.finish()
        return out

    def __matmul__(self, x: Array) -> Array:
        if isinstance(x, Proxy):
            return x.recorder.product(self, x)
        if isinstance(x, SparseMatrix) or is_sparse(x):
            return SparseMatrix(_native.sparse_product(self, self._beside(x)))
        return self.multiply(x)

    def _beside(self, other: Any) -> "SparseMatrix":
        """Another library's matrix goes to this one's device."""
        return other if isinstance(other, SparseMatrix) else SparseMatrix(other, device=self.device)

    def __add__(self, other: Any) -> "SparseMatrix":
        if not isinstance(other, SparseMatrix) and not is_sparse(other):
            return NotImplemented
        return SparseMatrix(_native.sparse_sum(self, self._beside(other), False))

    def __sub__(self, other: Any) -> "SparseMatrix":
        if not isinstance(other, SparseMatrix) and not is_sparse(other):
            return NotImplemented
        return SparseMatrix(_native.sparse_sum(self, self._beside(other), True))

    def __mul__(self, factor: float) -> "SparseMatrix":
        if not isinstance(factor, Real):
            return NotImplemented
        return SparseMatrix(_native.sparse_multiple(self, float(factor)))

    __rmul__ = __mul__

    def __neg__(self) -> "SparseMatrix":
        return -1.0 * self

    def _exported(self, like: Array) -> Csr:
        """In arrays such as `like` is."""
        operation = _native.Operation(like, "like")
        parts = ((self.shape[0] + 1, I64), (self.nnz, SHORT.index("i32")), (self.nnz, self._type))
        made, ranges = zip(*(operation.make([length], of) for length, of in parts), strict=True)
        _native.export_csr(self, *ranges)
        offsets, columns, values = operation.finish(*made)
        return Csr(self.shape, offsets, columns, values, is_as_given=True)

    def _host_csr(self, dtype: str | None) -> Csr:
        csr = self._exported(np.empty(0))
        return replace(csr, values=csr.values.astype(dtype or self.dtype, copy=False))

    def to_scipy(self) -> Any:
        """A copy, as a `csr_array` with sorted columns."""
        return to_scipy(self._exported(np.empty(0)))

    def to_cupy(self) -> Any:
        """A copy, as a `csr_matrix` on this matrix's GPU, or else on CuPy's current one."""
        cupy = import_module("cupy")
        with cupy.cuda.Device(None if self._device == CPU else self._device):
            return to_cupy(self._exported(cupy.empty(0)))

    def to_torch(self) -> Any:
        """A copy, as a CSR tensor on this matrix's device."""
        return to_torch(self._exported(import_module("torch").empty(0, device=self.device)))

    def matvec(self, x: Array) -> Array:
        """For SciPy, which passes arrays of any strides and type."""
        x = np.asarray(x)
        converted = np.ascontiguousarray(x, np.result_type(x, self.dtype))
        if x.ndim == 2 and converted.dtype != self.dtype:
            return np.column_stack([self.matvec(column) for column in converted.T])
        return self.multiply(converted)

    def rmatvec(self, x: Array) -> Array:
        return self.T.matvec(x)

    @cached_property
    def T(self) -> "SparseMatrix":
        """The transpose: a second layout, which is built once and follows any new values."""
        other = SparseMatrix(self._other_side())
        other._source, other._is_transposed = self._source, not self._is_transposed
        return other

    def diagonal(self, *, like: Array = None) -> Array:
        """A NumPy array, or such as `like` is."""
        operation = _native.Operation(np.empty(0) if like is None else like, "like", self._device)
        made, to = operation.make([min(self.shape)], self._type)
        operation.diagonal(self, to)
        return operation.finish(made)[0]

    def replace_values(self, values: Any) -> None:
        """Takes those of a sparse matrix whose entries lie in the same places.

        If this one was built from CSR with sorted columns and no duplicates, an array of values in
        that order will do.
        """
        if is_sparse(values):
            values = self._values_of(values)
        elif self._is_transposed or not self._source.has_known_order:
            raise ValueError(
                "the order of these values is in doubt, since the matrix was not built from CSR "
                "with sorted columns and no duplicates; pass the new matrix itself"
            )
        if self.nnz and not self._stores_values:
            raise _native.Error("a matrix of ones stores no values; build it with replaceable=True")
        operation = _native.Operation(values, "values", self._device)
        operation.replace_values(self, vector(operation, values, "values", [self._type])[0])
        operation.finish()
        self._source.revision += 1

    def _values_of(self, matrix: Any) -> Array:
        csr = csr_of(matrix, "values", self.dtype.name, transposed=self._is_transposed)
        source = self._source
        source.fingerprint = source.fingerprint or self._as_built().fingerprint()
        if csr.shape != source.shape or csr.fingerprint() != source.fingerprint:
            raise ValueError(
                f"the {len(csr.values)} entries of the new matrix do not lie where the {self.nnz} "
                "of this one do; build another SparseMatrix"
            )
        return csr.values


def matrix_of(A: Any, beside: Array = None) -> SparseMatrix:
    """A sparse matrix of another library goes to the GPU that holds `beside`, if one does."""
    if isinstance(A, SparseMatrix):
        return A
    if hasattr(A, "_as_system"):
        raise TypeError("this takes no matrix across ranks; see docs/mpi.md for what does")
    if not is_sparse(A):
        raise TypeError(f"'A' must be a sparse matrix, not {type(A).__name__}")
    place = CPU if beside is None else _native.Operation(beside, "b").device
    return SparseMatrix(A, device=None if place == CPU else device_name(place))


def is_matrix(A: Any) -> bool:
    """Of kiln, of `kiln.mpi` or of another library."""
    return hasattr(A, "_as_system") or is_sparse(A)


def solvable(A: Any, beside: Array = None) -> Any:
    """As `matrix_of`, but a matrix of `kiln.mpi` will do too."""
    return A if hasattr(A, "_as_system") else matrix_of(A, beside)


def galerkin(A: SparseMatrix, P: SparseMatrix) -> SparseMatrix:
    """P.T @ A @ P."""
    matrix = matrix_of(A)
    return SparseMatrix(_native.galerkin(matrix, matrix._beside(P)))


def _restored(csr: Csr, device: str, replaceable: bool, is_transposed: bool) -> SparseMatrix:
    matrix = SparseMatrix(csr, device=device, replaceable=replaceable)
    return matrix.T if is_transposed else matrix
