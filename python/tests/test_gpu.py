"""Streams, graphs and sparse matrices of the GPU's libraries."""

import kiln
import numpy as np
import pytest
import scipy.sparse as sp
from conftest import gpu_library, output_of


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
        (a.clone().requires_grad_(), TypeError, "cannot be used: it requires a gradient"),
        (a.cpu(), ValueError, "is on cpu but .* is on cuda:0"),
        (cupy.ones((2, 2), "float32"), TypeError, "different libraries"),
    ):
        with pytest.raises(error, match=words):
            step(a, b)
    assert step(a.cpu(), a.cpu())[1].item() == 4
    assert kiln.kernel("lambda x: bf16(f32(x) * 2)")(a.bfloat16()).dtype == torch.bfloat16


def test_sparse_matrices_stay_on_their_gpu():
    torch, cupyx = gpu_library("torch"), gpu_library("cupyx.scipy.sparse")
    source = sp.random(30, 20, 0.3, "csr", random_state=0)
    for theirs in (cupyx.csr_matrix(source), torch.from_numpy(source.toarray()).cuda().to_sparse()):
        matrix = kiln.SparseMatrix(theirs)
        assert matrix.device == "cuda:0"
        assert matrix @ np.ones(20) == pytest.approx(source @ np.ones(20))
        matrix.replace_values(theirs * 2)
        assert matrix @ np.ones(20) == pytest.approx(source @ np.full(20, 2))


add = kiln.kernel("def add(H, k, x):\n H[k] += x")
look = kiln.kernel("def look(H, k, y):\n y += H.get(k, 0)")


@pytest.fixture
def keyed():
    """PyTorch, an empty table, its keys and some ones. Every kernel has been loaded."""
    torch = gpu_library("torch")
    table = kiln.HashMap("int64", "float64", device="cuda")
    keys = torch.arange(1000, device="cuda")
    ones = torch.ones(1000, dtype=torch.float64, device="cuda")
    table.reserve(100_000)
    add(table, keys, ones)
    look(table, keys, ones.clone())
    table.entries(like=keys)[1].sum()
    table.clear()
    torch.cuda.synchronize()
    return torch, table, keys, ones


def test_a_table_keeps_the_order_of_a_side_stream(keyed):
    torch, table, keys, ones = keyed
    torch.cuda._sleep(200_000_000)  # Work that strays to the default stream is late.
    with torch.cuda.stream(torch.cuda.Stream()):
        add(table, keys, ones)
        ones.zero_()
        look(table, keys, ones)
        sums = [ones.sum(), table.entries(like=keys)[1].sum()]
        assert [one.item() for one in sums] == [1000, 1000]


def test_host_arrays_come_after_a_side_stream(keyed):
    torch, table, keys, ones = keyed
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        add(table, keys, ones)
    assert table.find(np.arange(1000), 0).sum() == 1000


def test_a_table_inside_a_torch_graph(keyed):
    torch, table, keys, ones = keyed
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        table.clear()
        add(table, keys, ones)
        look(table, keys, ones)
    assert len(table) == 0
    for _ in range(3):
        graph.replay()
    assert (ones[0].item(), table.find(keys, 0)[0].item()) == (8, 4)


@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_a_stream_from_elsewhere_may_end_after_a_call(name):
    torch, cupy = gpu_library("torch"), gpu_library("cupy")
    table = kiln.HashMap("int64", "int64", device="cuda")
    for _ in range(3):
        raw = cupy.cuda.runtime.streamCreateWithFlags(1)
        if name == "torch":
            with torch.cuda.stream(torch.cuda.ExternalStream(raw)):
                table.insert(*[torch.arange(5, device="cuda")] * 2, "sum")
        else:
            with cupy.cuda.ExternalStream(raw):
                table.insert(*[cupy.arange(5)] * 2, "sum")
        cupy.cuda.runtime.streamSynchronize(raw)
        cupy.cuda.runtime.streamDestroy(raw)
    assert table.find(np.array([4]), 0) == 12


def test_large_scratch_goes_back_and_release_memory_frees_the_rest():
    script = """
        import cupy, jax.numpy as jnp, kiln, numpy as np, torch
        def taken(work):
            torch.cuda.synchronize()
            before = torch.cuda.mem_get_info()[0]
            work()
            torch.cuda.synchronize()
            torch.cuda.empty_cache()
            cupy.get_default_memory_pool().free_all_blocks()
            return before - torch.cuda.mem_get_info()[0] >> 20
        keys = torch.rand(1 << 26, device="cuda")
        theirs, table = jnp.from_dlpack(keys), kiln.HashMap("int64", "int64", device="cuda")
        kiln.sort(keys[:100_000])
        print(taken(lambda: kiln.sort(keys)), taken(lambda: kiln.sort(cupy.asarray(keys))))
        print(taken(lambda: kiln.sort(theirs)) - 256)  # Its result is in kiln's pool.
        table.reserve(1 << 24)
        del table
        print(taken(kiln.release_memory) + 256)
    """
    for name in ("torch", "cupy", "jax"):
        gpu_library(name)
    assert max(map(int, output_of(script).split())) < 100
