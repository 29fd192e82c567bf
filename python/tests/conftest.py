"""These test the installed package, with each array library that is here and has its device."""

import importlib
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from typing import Any

import kiln
import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


REQUIRES_ALL = os.environ.get("KILN_REQUIRE_GPU") == "1"
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def library(name):
    return importlib.import_module(name) if REQUIRES_ALL else pytest.importorskip(name)


def gpu_library(name):
    if kiln.gpu_count() == 0:
        assert not REQUIRES_ALL, "there is no GPU"
        pytest.skip("there is no GPU")
    return library(name)


def jax_device(device):
    jax = library("jax") if device == "cpu" else gpu_library("jax")
    if device != "cpu" and jax.default_backend() == "cpu" and not REQUIRES_ALL:
        pytest.skip("this JAX has no GPU")
    return jax, jax.devices(device)[0]


def output_of(script, **options):
    """Runs it in a process of its own, which must end well and soon."""
    command = [sys.executable, "-c", textwrap.dedent(script)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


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
        assert isinstance(array, type(self([0]))) or (self.name == "numpy" and np.isscalar(array))
        return self.fetch(array)


@pytest.fixture(params=["numpy-cpu", "torch-cpu", "jax-cpu", "torch-cuda", "cupy-cuda", "jax-cuda"])
def xp(request):
    name, device = request.param.split("-")
    if name == "jax":
        jax, place = jax_device(device)
        with jax.enable_x64(True):
            yield Library(name, device, lambda a: jax.device_put(a, place), np.asarray)
        return
    module = library(name) if device == "cpu" else gpu_library(name)
    if name == "torch":
        yield Library(
            name, device, lambda a: module.from_numpy(a).to(device), lambda t: t.cpu().numpy()
        )
    else:
        yield Library(
            name, device, module.asarray, module.asnumpy if name == "cupy" else np.asarray
        )


@pytest.fixture
def writable(xp):
    if xp.name == "jax":
        pytest.skip("JAX's arrays cannot be written")
    return xp
