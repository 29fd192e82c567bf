"""Families whose kernels only the library's own functions launch, one for each width of word.

Their references are the standard library's algorithms: see the tests of the same names in harness/.
"""

from abc import abstractmethod

from ..ir.dtypes import ALL_TYPES
from ..ir.model import Entry, Kernel, Row, joined
from ..language.keys import Keys
from .family import Context, Family

Functions = dict[str, tuple[str, str]]
"""By suffix: the launch bounds of a GPU function, and the skeleton that it calls."""


class ByWord(Family):
    words: tuple[str, ...] = ("u32", "u64")
    job: str
    cpu: str

    @abstractmethod
    def functions(self, word: str) -> Functions: ...

    def job_of(self, suffix: str) -> str:
        return self.job

    def row(self, name: str, keys: Keys, context: Context) -> Row:
        keys.allow()
        return Row(name, self, (), (), tuple(self._kernel(name, word) for word in self.words))

    def _kernel(self, name: str, word: str) -> Kernel:
        gpu = tuple(
            Entry(
                bounds,
                f"const __grid_constant__ {self.job_of(suffix)} job",
                f"{call}(job);",
                suffix,
            )
            for suffix, (bounds, call) in self.functions(word).items()
        )
        cpu = (f"{self.cpu}<{word}>(as<{self.job}>(job));",)
        return Kernel(joined(name, word), self.folder, word, gpu, cpu)


class SegmentedSort(ByWord):
    section = folder = "segmented_sort"
    job, cpu = "SegmentedJob", "sort_short_segments"

    def functions(self, word: str) -> Functions:
        tiles = "tuning::segment_sort_threads, tuning::segment_sort_blocks"
        return {
            "": (tiles, f"sort_segment_tiles<{word}>"),
            "_merges": (tiles, f"merge_pieces<{word}>"),
            "_at_once": ("tuning::segment_sort_threads, 1", f"sort_segments_at_once<{word}>"),
            "_short_rows": ("tuning::segment_sort_threads", f"sort_short_rows<{word}>"),
            "_boundaries": ("tuning::segment_boundary_threads", "find_boundaries"),
            "_chunks": ("tuning::row_chunk_threads", f"rank_row_chunks<{word}>"),
        }

    def job_of(self, suffix: str) -> str:
        return "RowChunksJob" if suffix == "_chunks" else self.job


class Merge(ByWord):
    section = folder = "merge"
    job, cpu = "TwoListJob", "merge_or_set_operation"

    def functions(self, word: str) -> Functions:
        threads = "tuning::two_list_threads"
        bounds = f"{threads}, tuning::two_list_blocks"
        long = f"<{word}, tuning::two_list_items({ALL_TYPES[word].size})>"
        short = f"<{word}, tuning::two_list_short_items>"
        return {
            "": (bounds, f"merge{long}"),
            "_short": (bounds, f"merge{short}"),
            "_sets": (bounds, f"set_operation{long}"),
            "_short_sets": (bounds, f"set_operation{short}"),
            "_cuts": (threads, f"find_cuts<{word}, tuning::cutting_lanes>"),
            "_many_cuts": (threads, f"find_cuts<{word}, tuning::lanes_for_many_cuts>"),
        }


class Partition(ByWord):
    section = folder = "partition"
    words = ("u8", "u16", "u32", "u64")
    job, cpu = "PartitionJob", "partition"

    def functions(self, word: str) -> Functions:
        return {"": ("tuning::partition_tile_threads", f"partition<{word}>")}


class Join(ByWord):
    section = folder = "join"
    job, cpu = "JoinJob", "join_stage"

    def functions(self, word: str) -> Functions:
        calls = {
            "": f"probe<{word}>",
            "_directory": f"build_directory<{word}>",
            "_expand": "expand",
        }
        return {suffix: ("tuning::join_threads", call) for suffix, call in calls.items()}


ORDER = (SegmentedSort(), Merge(), Partition(), Join())
