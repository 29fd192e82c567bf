"""Streams, graphs and sparse matrices of the GPU's libraries."""

import kiln
import numpy as np
import pytest
import scipy.sparse as sp
from conftest import gpu_library


@kiln.fuse
def step(a, b):
    return a + b, np.sum(a * b)


def test_torch_on_side_streams():
    torch = gpu_library("torch")
    for k in range(12):  # More streams than a thread keeps queues for.
        with torch.cuda.stream(torch.cuda.Stream()):
            a = torch.zeros(1 << 20, device="cuda")
            torch.cuda._sleep(20_000_000)
            a += k
            both, total = step(a, torch.ones_like(a))
            assert (kiln.sort(both)[-1].item(), total.item()) == (k + 1, k << 20)


def test_cupy_on_side_streams_that_end():
    cupy = gpu_library("cupy")
    for k in range(12):
        with cupy.cuda.Stream(non_blocking=True):
            a = cupy.zeros(1 << 24)
            for _ in range(20):
                a += k
            assert float(step(a, a)[0][-1]) == 40 * k


def test_inside_a_torch_graph():
    torch = gpu_library("torch")
    a, b = torch.ones(1000, device="cuda"), torch.ones(1000, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        both, total = step(a, b)
    for value in (2, 3):
        a.fill_(value)
        graph.replay()
        assert (both[0].item(), total.item()) == (value + 1, 1000 * value)


def test_as_a_custom_operator():
    torch = gpu_library("torch")

    @torch.library.custom_op("mine::step", mutates_args=())
    def operator(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return step(a, b)[0]

    operator.register_fake(lambda a, b: torch.empty_like(a))
    a = torch.ones(8, device="cuda")
    assert (
        torch.compile(lambda a: operator(a, a) * 2, fullgraph=True, backend="aot_eager")(a).sum()
        == 32
    )


def test_what_torch_may_not_pass():
    torch, cupy = gpu_library("torch"), gpu_library("cupy")
    a = torch.ones(2, 2, device="cuda")
    for b, error, words in (
        (a.clone().requires_grad_(), TypeError, "'b' cannot be used: it requires a gradient"),
        (a.cpu(), ValueError, "'b' is on cpu but 'a' is on cuda:0"),
        (a.T, ValueError, "'b' is not contiguous"),
        (cupy.ones((2, 2), "float32"), TypeError, "different libraries"),
    ):
        with pytest.raises(error, match=words):
            step(a, b)
    assert step(a.cpu(), a.cpu())[1].item() == 4
    assert kiln.fuse("lambda x: bf16(f32(x) * 2)")(a.bfloat16()).dtype == torch.bfloat16


def test_sparse_matrices_stay_on_their_gpu():
    torch, cupyx = gpu_library("torch"), gpu_library("cupyx.scipy.sparse")
    source = sp.random(30, 20, 0.3, "csr", random_state=0)
    for theirs in (cupyx.csr_matrix(source), torch.from_numpy(source.toarray()).cuda().to_sparse()):
        matrix = kiln.SparseMatrix(theirs)
        assert matrix.device == "cuda:0"
        assert matrix @ np.ones(20) == pytest.approx(source @ np.ones(20))
