import os
import sys
from functools import cached_property
from typing import Any

import numpy as np

from . import _native
from ._sort import vector
from ._types import FLOATS, INDICES, LONG, Array, device_name, device_number, type_number


def _csr_arrays(source: Any) -> tuple[Array, Array, Array]:
    """The offsets, columns and values."""
    if "torch" in sys.modules and isinstance(source, sys.modules["torch"].Tensor):
        csr = source.to_sparse_csr()
        return (
            csr.crow_indices().contiguous(),
            csr.col_indices().contiguous(),
            csr.values().contiguous(),
        )
    if not hasattr(source, "tocsr"):
        raise TypeError(
            "'source' must be a sparse matrix of SciPy, CuPy or PyTorch, or the path of a Matrix "
            f"Market file, not {type(source).__name__}"
        )
    csr = source.tocsr()
    values = csr.data.astype("float64") if csr.dtype.kind in "biu" else csr.data
    return csr.indptr, csr.indices[: csr.nnz], values[: csr.nnz]


class SparseMatrix(_native.Matrix):
    """A matrix on a device, laid out for products. SciPy takes it as a LinearOperator.

    `source` is a sparse matrix of SciPy, CuPy or PyTorch, or the path of a Matrix Market file. The
    matrix stays on its source's device unless `device` names another; a file's goes to the default
    one, as `dtype`. Arrays on the CPU are copied to a matrix on a GPU, and their results back.
    `replaceable` lets a matrix of ones take other values later.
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
        if isinstance(source, _Transposed):
            super().__init__(source.origin)
        elif isinstance(source, str | os.PathLike):
            number = type_number(dtype or "float64", "dtype", FLOATS)
            super().__init__(os.fspath(source), number, device_number(device), replaceable)
        else:
            offsets, columns, values = _csr_arrays(source)
            if len(source.shape) != 2:
                raise ValueError(f"'source' must have two axes, not {len(source.shape)}")
            types = FLOATS if dtype is None else [type_number(dtype, "dtype", FLOATS)]
            operation = _native.Operation(values, "source")
            arrays = zip((offsets, columns, values), (INDICES, INDICES, types), strict=True)
            ranges = [vector(operation, array, "source", allowed)[0] for array, allowed in arrays]
            place = operation.device if device is None else device_number(device)
            super().__init__(*source.shape, *ranges, place, replaceable)
        rows, cols, entries, self._type, self._device = self._facts
        self.shape: tuple[int, int] = (rows, cols)
        self.nnz: int = entries
        self.dtype = np.dtype(LONG[self._type])
        self.device = device_name(self._device)

    def __repr__(self) -> str:
        return (
            f"<kiln.SparseMatrix {self.shape} of {self.dtype}, {self.nnz} entries on {self.device}>"
        )

    def multiply(self, x: Array, *, out: Array = None) -> Array:
        """A x, for a vector or for a block of two axes."""
        operation = _native.Operation(x, "x", self._device)
        taken, shape = operation.take(x, "x", [self._type])
        if len(shape) not in (1, 2) or shape[0] != self.shape[1]:
            raise ValueError(
                f"'x' has the shape {shape}, but the matrix has {self.shape[1]} columns"
            )
        wanted = (self.shape[0], *shape[1:])
        if out is None:
            made, to = operation.make(wanted, self._type)
        else:
            to, found = operation.take(out, "out", [self._type], True)
            if found != wanted:
                raise ValueError(f"'out' has the shape {found}, not {wanted}")
        operation.multiply(self, taken, shape[1] if len(shape) == 2 else 1, to)
        if out is None:
            return operation.finish(made)[0]
        operation.finish()
        return out

    def __matmul__(self, x: Array) -> Array:
        return self.multiply(x)

    def matvec(self, x: Array) -> Array:
        """For SciPy, which passes arrays of any strides and type."""
        return self.multiply(
            np.ascontiguousarray(np.asarray(x).astype(self.dtype, casting="same_kind", copy=False))
        )

    def rmatvec(self, x: Array) -> Array:
        return self.T.matvec(x)

    @cached_property
    def T(self) -> "SparseMatrix":
        """The transpose: a second matrix, which is built once."""
        return SparseMatrix(_Transposed(self))

    def diagonal(self, *, like: Array = None) -> Array:
        """A NumPy array, or such as `like` is."""
        operation = _native.Operation(np.empty(0) if like is None else like, "like", self._device)
        made, to = operation.make([min(self.shape)], self._type)
        operation.diagonal(self, to)
        return operation.finish(made)[0]

    def replace_values(self, values: Array) -> None:
        """In the order of the source's CSR."""
        operation = _native.Operation(values, "values", self._device)
        operation.replace_values(self, vector(operation, values, "values", [self._type])[0])
        operation.finish()
        self.__dict__.pop("T", None)


class _Transposed:
    def __init__(self, origin: SparseMatrix) -> None:
        self.origin = origin
