"""What each library of arrays brings that the others do not."""

import sys
import types

import kiln
import numpy as np
import pytest
from conftest import gpu_library, jax_device, library


class Foreign:
    """An array of a library that kiln does not know, from before DLPack 1.0."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_any_byte_but_0_is_true():
    mask = np.array([255, 0, 2, 1, 128] * 1000, np.uint8).view(bool)  # Pillow's are 255.
    x = np.arange(5000.0)
    assert kiln.fuse("lambda mask: np.sum(mask)")(mask) == 4000
    assert (kiln.fuse("lambda x, mask: x[mask]")(x, mask) == x[x % 5 != 1]).all()
    assert kiln.kernel("lambda x, on: np.sum(x * f64(on))")(x[:3], mask[0:1].reshape(())) == 3


def test_an_unknown_library_on_the_cpu(monkeypatch):
    x = Foreign(np.array([3.0, 1, 2]))
    assert kiln.sort(x).tolist() == [1, 2, 3]
    monkeypatch.setattr(Foreign, "__module__", "foreign.arrays")
    monkeypatch.setitem(sys.modules, "foreign", types.SimpleNamespace(from_dlpack=Foreign))
    assert np.from_dlpack(kiln.select_greater(x, 1).array).tolist() == [3, 2]


def test_an_unknown_library_on_a_gpu():
    cupy = gpu_library("cupy")
    x = Foreign(cupy.array([3.0, 1, 2]))
    assert cupy.from_dlpack(kiln.sort(x)).tolist() == [1, 2, 3]
    assert cupy.from_dlpack(kiln.select_greater(x, 1)).tolist() == [3, 2]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_jax_in_32_bits_gets_whole_values(device):
    jax, place = jax_device(device)
    x = jax.device_put(np.array([2**30, 5, 2**30], "int32"), place)
    order = kiln.argsort(x)
    assert (order.tolist(), order.dtype, order.device) == ([1, 0, 2], "int32", place)
    assert int(kiln.reduce_sum(x[:2])) == 2**30 + 5
    assert kiln.kernel("lambda x: f32(x) / 2")(x).tolist() == [2**29, 2.5, 2**29]
    assert kiln.fuse("lambda x: x.astype(np.float64) + 1")(x).tolist() == [2**30 + 1, 6, 2**30 + 1]
    assert int(kiln.reduce_sum(x)) == 2**31 + 5
    with pytest.raises(ValueError, match="read-only"):
        kiln.map_add(x, x, out=x)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize(
    "write",
    [
        lambda y, _: kiln.fuse("def bump(y):\n y += 100")(y),
        lambda y, _: kiln.map_add(y, y, out=y),
        lambda y, indices: kiln.scatter_add(indices, y + 1, y),
        lambda y, _: kiln.SparseMatrix(y.diag()).multiply(y + 1, out=y),
    ],
)
def test_autograd_sees_a_write(device, write):
    torch = library("torch") if device == "cpu" else gpu_library("torch")
    w, y = torch.ones(4, device=device, requires_grad=True), torch.full((4,), 2.0, device=device)
    indices = torch.arange(4, device=device)
    loss = (w * y).sum()
    write(y, indices)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        write(y.clone(), indices)


def test_a_short_selection_does_not_pin_its_input_size(xp):
    found = kiln.select_greater(xp(np.arange(100_000.0)), 99_998)
    assert xp.host(found).tolist() == [99_999]
    if xp.name == "torch":
        assert found.untyped_storage().nbytes() == 8
    elif xp.name != "jax":
        assert found.base is None


def test_cuda_is_the_current_gpu(monkeypatch):
    cuda = types.SimpleNamespace(is_initialized=lambda: True, current_device=lambda: 63)
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(cuda=cuda))
    assert kiln._devices.device_number("cuda") == 63
    assert kiln._devices.device_number("cuda:0") == 0
