import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from . import _native
from ._csr import Csr, csr_of, is_sparse
from ._devices import device_name, device_number
from ._lazy.array import Proxy
from ._sort import vector
from ._types import FLOATS, INDICES, LONG, SHORT, Array, type_number


@dataclass
class _Source:
    """What a matrix and its transpose know of the matrix that they were built from."""

    shape: tuple[int, int]
    has_known_order: bool
    fingerprint: tuple[int, int] | None = None


@dataclass(frozen=True)
class _OtherSide:
    of: "SparseMatrix"


class SparseMatrix(_native.Matrix):
    """A matrix on a device, laid out for products. SciPy takes it as a LinearOperator.

    `source` is a sparse matrix of SciPy, CuPy or PyTorch, or the path of a Matrix Market file. The
    matrix stays on its source's device unless `device` names another; a file's goes to the default
    one. `dtype` converts the values. Arrays on the CPU are copied to a matrix on a GPU, and their
    results back. `replaceable` lets a matrix of ones take other values later.
    """

    __array_ufunc__ = None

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
        if isinstance(source, _OtherSide):
            super().__init__(source.of)
            self._source, self._is_transposed = source.of._source, not source.of._is_transposed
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
        return self.multiply(x)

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
        return SparseMatrix(_OtherSide(self))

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


def _restored(csr: Csr, device: str, replaceable: bool, is_transposed: bool) -> SparseMatrix:
    matrix = SparseMatrix(csr, device=device, replaceable=replaceable)
    return matrix.T if is_transposed else matrix
