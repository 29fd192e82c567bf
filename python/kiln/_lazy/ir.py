"""The generator, which an installed package holds under `_share`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from generator import for_arrays as ir
else:
    from .._share.generator import for_arrays as ir

__all__ = ["ir"]
