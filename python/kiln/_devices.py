"""Devices, as the native module numbers them, and which of them the caller is working on."""

import sys
from typing import Any

import numpy as np

from . import _native
from ._types import Array

CPU = -1


def _torch_on_gpu() -> Any:
    torch = sys.modules.get("torch")
    return torch if torch and torch.cuda.is_initialized() else None


def _current_gpu() -> int:
    if torch := _torch_on_gpu():
        return int(torch.cuda.current_device())
    cupy = sys.modules.get("cupy")
    return int(cupy.cuda.get_device_id()) if cupy and _native.gpu_count() > 1 else 0


def device_number(device: object) -> int:
    """Of "cpu", "cuda" or "cuda:1". None stands for kiln's default back end."""
    if device is None:
        return CPU if _native.default_device() == CPU else _current_gpu()
    match str(device).split(":"):
        case ["cpu"]:
            return CPU
        case ["cuda"]:
            return _current_gpu()
        case ["cuda", ordinal] if ordinal.isdecimal():
            return int(ordinal)
    raise ValueError(f"'device' is {device!r}; give 'cpu', 'cuda' or one such as 'cuda:1'")


def device_name(number: int) -> str:
    return "cpu" if number == CPU else f"cuda:{number}"


def on_current_stream(device: int) -> Array:
    """An empty array, for a call that has none: of a library that has left its default stream."""
    if device != CPU:
        if (torch := _torch_on_gpu()) and torch.cuda.current_stream(device).cuda_stream:
            return torch.empty(0, device=device_name(device))
        if (cupy := sys.modules.get("cupy")) and cupy.cuda.get_current_stream(device).ptr:
            with cupy.cuda.Device(device):
                return cupy.empty(0)
    return np.empty(0)
