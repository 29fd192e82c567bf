"""These test the installed package, with each array library that is here and has its device."""

import importlib
import os
from dataclasses import dataclass
from typing import Any

import kiln
import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def gpu_library(name):
    if kiln.gpu_count() == 0:
        assert os.environ.get("KILN_REQUIRE_GPU") != "1", "there is no GPU"
        pytest.skip("there is no GPU")
    return pytest.importorskip(name)


@dataclass
class Library:
    name: str
    device: str
    convert: Any
    fetch: Any

    def __call__(self, values, dtype=None):
        return self.convert(np.array(values, dtype=dtype))

    def host(self, array):
        """Requires a result to be in kind."""
        assert isinstance(array, type(self([0])) | np.generic)
        assert self.name == "numpy" or not isinstance(array, np.generic)
        return self.fetch(array)


@pytest.fixture(params=["numpy", "torch", "cupy", "jax"])
def xp(request):
    if request.param == "numpy":
        return Library("numpy", "cpu", np.array, np.asarray)
    module = gpu_library(request.param)
    if request.param == "torch":
        return Library(
            "torch", "cuda", lambda a: module.from_numpy(a).cuda(), lambda t: t.cpu().numpy()
        )
    if request.param == "cupy":
        return Library("cupy", "cuda", module.asarray, module.asnumpy)
    module.config.update("jax_enable_x64", True)
    return Library("jax", "cuda", importlib.import_module("jax.numpy").asarray, np.asarray)


@pytest.fixture
def writable(xp):
    if xp.name == "jax":
        pytest.skip("JAX's arrays cannot be written")
    return xp
