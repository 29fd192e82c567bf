"""The sparse matrices of SciPy, CuPy and PyTorch as canonical CSR: sorted, without duplicates."""

import sys
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from . import _native
from ._rows import BuiltInRow
from ._types import Array


@dataclass(frozen=True)
class Csr:
    shape: tuple[int, int]
    offsets: Array
    columns: Array
    values: Array
    is_as_given: bool = False
    """Whether the entries have the order that their source has, and will keep."""

    def fingerprint(self) -> tuple[int, int]:
        """Of where the entries lie."""
        return int(_fingerprint()(self.offsets)), int(_fingerprint()(self.columns))


@cache
def _fingerprint() -> BuiltInRow:
    return BuiltInRow("fingerprint", _native.package_kernels())


def _is_tensor(source: object) -> bool:
    return "torch" in sys.modules and isinstance(source, sys.modules["torch"].Tensor)


def is_sparse(source: Any) -> bool:
    if _is_tensor(source):
        return bool(source.layout != sys.modules["torch"].strided)
    return hasattr(source, "tocsr")


def _of_tensor(source: Any, dtype: str | None) -> Csr:
    torch = sys.modules["torch"]
    csr = source.to_sparse_csr()
    values = csr.values()
    if not values.is_complex() and (dtype or not values.is_floating_point()):
        values = values.to(getattr(torch, dtype or "float64"))
    arrays = (array.contiguous() for array in (csr.crow_indices(), csr.col_indices(), values))
    offsets, columns, values = arrays
    return Csr(tuple(source.shape), offsets, columns, values, source.layout == torch.sparse_csr)


def _of_scipy(source: Any, dtype: str | None) -> Csr:
    """Or of CuPy. Both sort a matrix's entries in place whenever it suits them."""
    is_as_given = source.format == "csr" and source.has_canonical_format
    if source.dtype.kind in "biu":
        source = type(source)(source, dtype="float64")  # Duplicates must not wrap as they add up.
    csr = source.tocsr()
    if not csr.has_canonical_format:
        csr = csr.copy()
        csr.sum_duplicates()
    values = csr.data[: csr.nnz]
    if dtype and values.dtype.kind == "f":
        values = values.astype(dtype, copy=False)
    arrays = (csr.indptr, csr.indices[: csr.nnz], values)
    offsets, columns, values = (a if a.flags.c_contiguous else a.copy() for a in arrays)
    return Csr(source.shape, offsets, columns, values, bool(is_as_given))


def csr_of(source: Any, name: str, dtype: str | None, *, transposed: bool = False) -> Csr:
    """Real values become `dtype`; without one, integers become float64."""
    is_tensor = _is_tensor(source)
    if not is_tensor and not is_sparse(source):
        raise TypeError(
            f"'{name}' must be a sparse matrix of SciPy, CuPy or PyTorch, or the path of a Matrix "
            f"Market file, not {type(source).__name__}"
        )
    if len(source.shape) != 2:
        raise ValueError(f"'{name}' must have two axes, not {len(source.shape)}")
    if is_tensor:
        return _of_tensor(source.t() if transposed else source, dtype)
    return _of_scipy(source.T if transposed else source, dtype)


MOST_SHORT_INDEX = 2**31 - 1


def to_scipy(csr: Csr) -> Any:
    offsets = csr.offsets.astype("int32") if len(csr.values) <= MOST_SHORT_INDEX else csr.offsets
    return import_module("scipy.sparse").csr_array((csr.values, csr.columns, offsets), csr.shape)


def to_cupy(csr: Csr) -> Any:
    if len(csr.values) > MOST_SHORT_INDEX:
        raise ValueError(
            f"CuPy's matrices hold at most {MOST_SHORT_INDEX} entries, not {len(csr.values)}"
        )
    arrays = (csr.values, csr.columns, csr.offsets.astype("int32"))
    return import_module("cupyx.scipy.sparse").csr_matrix(arrays, csr.shape)


def to_torch(csr: Csr) -> Any:
    return sys.modules["torch"].sparse_csr_tensor(
        csr.offsets, csr.columns.long(), csr.values, csr.shape, check_invariants=False
    )
