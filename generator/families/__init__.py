"""The one list of the families that a table can name. A fused row picks among these and more."""

from .blocks import BLOCKS
from .family import Family
from .fused import FUSED
from .hash import HASH
from .map import MAP
from .order import ORDER
from .reduce import REDUCE
from .scan import SCAN
from .select import SELECT
from .sort import SORT
from .spmv import SPMV
from .top_k import TOP_K

_ALL: tuple[Family, ...] = (
    MAP,
    REDUCE,
    SCAN,
    SELECT,
    SPMV,
    FUSED,
    SORT,
    HASH,
    TOP_K,
    BLOCKS,
    *ORDER,
)
FAMILIES = {family.section: family for family in _ALL}
