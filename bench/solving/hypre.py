"""hypre as a peer, through its C interface: a shared library with indices of 32 bits."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

Settings = dict[str, int | float]

_ON_GPU: Settings = {
    "CoarsenType": 8,
    "InterpType": 6,
    "PMaxElmts": 4,
    "RelaxType": 18,
    "KeepTranspose": 1,
}
_AGGRESSIVE: Settings = {"AggNumLevels": 1, "AggInterpType": 7, "AggPMaxElmts": 4}
_JACOBI: Settings = {"RelaxType": 7, "RelaxWt": 0.8}
# hypre's default of 0.25 takes many more iterations on finite elements under anisotropy.
_STRICT: Settings = {"StrongThreshold": 0.6}
GPU_SETTINGS: dict[str, Settings] = {
    "l1-Jacobi": _ON_GPU,
    "two of l1-Jacobi": _ON_GPU | {"NumSweeps": 2},
    "Jacobi": _ON_GPU | _JACOBI,
    "Jacobi, ext+e": _ON_GPU | _JACOBI | {"InterpType": 18},
    "two of l1-Jacobi, strict": _ON_GPU | _STRICT | {"NumSweeps": 2},
    "Chebyshev, strict": _ON_GPU | _STRICT | {"RelaxType": 16},
    "Chebyshev": _ON_GPU | {"RelaxType": 16},
    "aggressive, Jacobi": _ON_GPU | _JACOBI | _AGGRESSIVE,
    "aggressive, two of l1-Jacobi": _ON_GPU | _AGGRESSIVE | {"NumSweeps": 2},
}
CPU_SETTINGS: dict[str, Settings] = {
    "default": {},
    "strict": _STRICT,
    "aggressive, strict": _AGGRESSIVE | _STRICT,
    "PMIS": {"CoarsenType": 8},
    "aggressive": {"AggNumLevels": 1},
    "aggressive, two stages": _AGGRESSIVE,
    "aggressive, PMIS": _AGGRESSIVE | {"CoarsenType": 8},
}
_BLOCKS: Settings = {"NumFunctions": 3, "StrongThreshold": 0.5}
ELASTICITY_SETTINGS: dict[str, Settings] = {
    "blocks": _BLOCKS,
    "blocks, aggressive": _BLOCKS | {"AggNumLevels": 1},
    "blocks, nodal": _BLOCKS | {"Nodal": 4, "NodalDiag": 1},
}


class Hypre:
    def __init__(self, path: str, xp: Any, comm: Any = None) -> None:
        """Its arrays are those of `xp`: NumPy, or CuPy. It has MPI exactly if there is a `comm`."""
        self._comm = ctypes.c_void_p(0 if comm is None else comm.handle)
        self._library = ctypes.CDLL(path)
        self._xp = xp
        on_gpu = int(xp is not np)
        self.settings = GPU_SETTINGS if on_gpu else CPU_SETTINGS
        self.call("HYPRE_Initialize")
        self.call("HYPRE_SetMemoryLocation", on_gpu)
        self.call("HYPRE_SetExecutionPolicy", on_gpu)
        if on_gpu:
            self.call("HYPRE_SetSpGemmUseVendor", 0)
            self.call("HYPRE_SetUseGpuRand", 1)
            # The pool of its asynchronous allocations is to keep its memory, as kiln's does.
            runtime = xp.cuda.runtime
            pool = runtime.deviceGetDefaultMemPool(xp.cuda.get_device_id())
            runtime.memPoolSetAttribute(pool, runtime.cudaMemPoolAttrReleaseThreshold, 2**63)

    def call(self, name: str, *arguments: Any) -> Any:
        """Its error flags are left alone, since every result is checked."""
        function = getattr(self._library, name)
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*map(self._in_c, arguments)))

    def _in_c(self, value: Any) -> Any:
        if isinstance(value, self._xp.ndarray):
            return ctypes.c_void_p(value.ctypes.data if self._xp is np else value.data.ptr)
        return ctypes.c_double(value) if isinstance(value, float) else value

    def _made(self, name: str, *arguments: Any) -> Any:
        handle = ctypes.c_void_p()
        self.call(name, *arguments, ctypes.byref(handle))
        return handle

    @contextmanager
    def _assembled(self, kind: str, bounds: list[int], *values: Any) -> Iterator[tuple[Any, Any]]:
        parcsr = 5555
        handle = self._made(f"HYPRE_IJ{kind}Create", self._comm, *bounds)
        self.call(f"HYPRE_IJ{kind}SetObjectType", handle, parcsr)
        self.call(f"HYPRE_IJ{kind}Initialize", handle)
        self.call(f"HYPRE_IJ{kind}SetValues", handle, *values)
        self.call(f"HYPRE_IJ{kind}Assemble", handle)
        yield handle, self._made(f"HYPRE_IJ{kind}GetObject", handle)
        self.call(f"HYPRE_IJ{kind}Destroy", handle)

    @contextmanager
    def matrix(self, A: Any, first: int = 0) -> Iterator[Any]:
        """From all rows of a matrix, or from a rank's rows of a square one."""
        rows, cols = A.shape
        indices = (np.diff(A.indptr), first + np.arange(rows), A.indices)
        arrays = [*(self._xp.asarray(a, np.int32) for a in indices), self._xp.asarray(A.data)]
        bounds = [first, first + rows - 1]
        bounds += bounds if self._comm else [0, cols - 1]
        with self._assembled("Matrix", bounds, rows, *arrays) as (_, matrix):
            yield matrix

    @contextmanager
    def vector(self, values: Any, first: int = 0) -> Iterator[Any]:
        """The array gets the vector's values in the end."""
        places = first + self._xp.arange(len(values), dtype=np.int32)
        bounds = [first, first + len(values) - 1]
        with self._assembled("Vector", bounds, len(values), places, values) as handles:
            yield handles[1]
            self.call("HYPRE_IJVectorGetValues", handles[0], len(values), places, values)

    @contextmanager
    def cg(self, settings: Settings, rtol: float, most: int) -> Iterator[Any]:
        """With one cycle of BoomerAMG as its preconditioner."""
        amg = self._made("HYPRE_BoomerAMGCreate")
        for name, value in (settings | {"MaxIter": 1, "Tol": 0.0}).items():
            self.call(f"HYPRE_BoomerAMGSet{name}", amg, value)
        solver = self._made("HYPRE_ParCSRPCGCreate", self._comm)
        for name, value in (("Tol", rtol), ("MaxIter", most), ("TwoNorm", 1)):
            self.call(f"HYPRE_PCGSet{name}", solver, value)
        functions = (self._library.HYPRE_BoomerAMGSolve, self._library.HYPRE_BoomerAMGSetup)
        self.call("HYPRE_PCGSetPrecond", solver, *functions, amg)
        yield solver
        self.call("HYPRE_ParCSRPCGDestroy", solver)
        self.call("HYPRE_BoomerAMGDestroy", amg)

    def iterations(self, solver: Any) -> int:
        count = ctypes.c_int()
        self.call("HYPRE_PCGGetNumIterations", solver, ctypes.byref(count))
        return count.value
