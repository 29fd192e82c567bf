"""The one list of families."""

from ..family import Family
from .fused import FUSED
from .hash import HASH
from .map import MAP
from .reduce import REDUCE
from .scan import SCAN
from .select import SELECT
from .sort import SORT
from .spmv import SPMV

_ALL: tuple[Family, ...] = (MAP, REDUCE, SCAN, SELECT, SPMV, FUSED, SORT, HASH)
FAMILIES = {family.section: family for family in _ALL}
