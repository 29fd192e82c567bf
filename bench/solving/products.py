"""A A and the Galerkin product, beside cuSPARSE (through CuPy) or SciPy, and hypre."""

import math
from collections.abc import Callable
from importlib import import_module
from typing import Any

import kiln
import numpy as np
import scipy.sparse as sp

from .clock import Clock
from .hypre import Hypre


def interpolation_for(A: Any) -> Any:
    """Groups of eight rows, smoothed once by the matrix."""
    rows = np.arange(A.shape[0])
    smoothed = sp.csr_matrix(A @ sp.csr_matrix((np.ones(len(rows)), (rows, rows // 8))))
    smoothed.sort_indices()
    return smoothed


def _check(result: kiln.SparseMatrix, factors: list[Any]) -> None:
    wanted = bound = x = np.random.default_rng(0).uniform(1, 2, result.shape[1])
    for factor in reversed(factors):
        wanted, bound = factor @ wanted, abs(factor) @ bound
    if np.any(abs(result @ x - wanted) > 1e-12 * bound):
        raise RuntimeError("kiln's sparse product is wrong")


def time_products(A: Any, clock: Clock, hypre: Hypre | None) -> dict[str, dict[str, float]]:
    """Seconds, by product and then by library. The peers leave their rows unsorted if they like."""
    P = interpolation_for(A)
    a, p = (kiln.SparseMatrix(m, device=clock.device) for m in (A, P))
    _check(a @ a, [A, A])
    _check(kiln.galerkin(a, p), [P.T, A, P])
    square = {"kiln": clock.least(lambda: a @ a)}
    galerkin = {"kiln": clock.least(lambda: kiln.galerkin(a, p))}

    name, sparse = (
        ("SciPy", sp) if clock.xp is np else ("cuSPARSE", import_module("cupyx.scipy.sparse"))
    )
    their_a, their_p = sparse.csr_matrix(A), sparse.csr_matrix(P)
    for times, product in (
        (galerkin, lambda: their_p.T.tocsr() @ (their_a @ their_p)),
        (square, lambda: their_a @ their_a),
    ):
        try:
            times[name] = clock.least(product)
        except (RuntimeError, MemoryError) as error:  # cuSPARSE's memory follows the terms.
            print(f"    {name} failed: {error}")
            times[name] = math.inf
    if hypre:
        with hypre.matrix(A) as their_a, hypre.matrix(P) as their_p:
            square["hypre"] = _least(
                hypre, clock, lambda: hypre.call("hypre_ParCSRMatMat", their_a, their_a)
            )
            galerkin["hypre"] = _least(
                hypre,
                clock,
                lambda: hypre.call("hypre_ParCSRMatrixRAPKT", their_p, their_a, their_p, 0),
            )
    return {"A A": square, "Galerkin": galerkin}


def _least(hypre: Hypre, clock: Clock, product: Callable[[], Any]) -> float:
    return clock.least(lambda: hypre.call("hypre_ParCSRMatrixDestroy", product()))
