"""The study's matrices, and the check that a download is the matrix that it should be.

The collection passes downloads on over plain HTTP, and publishes no checksums.
"""

import hashlib
import math
import re
import tarfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

CHUNK = 1 << 20


@dataclass(frozen=True)
class Facts:
    size: int
    """Its rows, and its columns."""
    entries: int
    """With stored zeros, and both halves of a symmetric matrix."""
    digest: str = ""
    """Of its content, where that is known."""


SUITE = {
    "Bai/af23560": Facts(23_560, 484_256, "07f2bee62b98bc94ce1a02b93f1fbbad"),
    "Bai/mhd4800a": Facts(4_800, 102_252, "78f8b8378039cb4bc79ecda513917d2a"),
    "Bai/mhda416": Facts(416, 8_562, "df33da4badf0c901234a75c06dcea13a"),
    "Bai/olm1000": Facts(1_000, 3_996, "44e5c41987702a1f7ae00a19a1e5e724"),
    "Botonakis/FEM_3D_thermal1": Facts(17_880, 430_740, "97ef8e80960074e9cb21d6593e675ead"),
    "DRIVCAV/cavity10": Facts(2_597, 76_367, "02acb1b73b2cee027f32d5d9446c364e"),
    "Fluorem/PR02R": Facts(161_070, 8_185_136),
    "HB/bcsstk17": Facts(10_974, 428_650, "a11e0a0fa3a40abda7efe5027fa124ae"),
    "HB/mcfe": Facts(765, 24_382, "7e93a529ce8f0469115d35223fc4c9b9"),
    "HB/west2021": Facts(2_021, 7_353, "1b07c6cd4421ad3f34e952f6abae30dd"),
    "IBM_EDA/dc1": Facts(116_835, 766_396),
    "Janna/Cube_Coup_dt0": Facts(2_164_760, 127_206_144),
    "Janna/ML_Laplace": Facts(377_002, 27_689_972),
    "Norris/lung2": Facts(109_460, 492_564),
    "SNAP/amazon0302": Facts(262_111, 1_234_877),
    "SNAP/roadNet-PA": Facts(1_090_920, 3_083_796),
    "Sandia/adder_dcop_32": Facts(1_813, 11_246, "f6460fbf39636a6bd433b21a32b271ee"),
    "Schenk/nlpkkt80": Facts(1_062_400, 28_704_672),
    "Schenk_AFE/af_1_k101": Facts(503_625, 17_550_675),
    "Simon/olafu": Facts(16_146, 1_015_156),
    "Simon/raefsky2": Facts(3_242, 294_276, "9f0a396fa39778c355d1a753982e4020"),
    "Williams/cant": Facts(62_451, 4_007_383),
    "Williams/cop20k_A": Facts(121_192, 2_624_331),
    "Williams/mac_econ_fwd500": Facts(206_500, 1_273_389),
    "Williams/webbase-1M": Facts(1_000_005, 3_105_536),
    "Zitney/rdist2": Facts(3_198, 56_934, "3cb7fbc28e7b7c8a85322a970f1e11c5"),
    "vanHeukelum/cage4": Facts(9, 49, "9f7a31416f87bbca6901901180ba2407"),
}


def _header(file: IO[bytes]) -> tuple[bool, list[int]]:
    """Whether one half is left out, and the three sizes."""
    is_symmetric = b"symmetric" in file.readline(CHUNK).lower()
    while (line := file.readline(CHUNK)).startswith(b"%") or line.isspace():
        pass
    return is_symmetric, [int(word) for word in line.split()]


def content_digest(file: IO[bytes]) -> str:
    """Of the nonzero entries, to seven digits. Their order and spelling do not matter."""
    is_symmetric, _ = _header(file)
    entries = []
    for row, column, value in (line.split() for line in file if line.strip()):
        fraction, exponent = math.frexp(float(value))
        if fraction != 0:
            entries.append((int(row), int(column), round(fraction * 2**24), exponent))
    return hashlib.sha256(repr((is_symmetric, sorted(entries))).encode()).hexdigest()[:32]


def _check_sizes(file: IO[bytes], facts: Facts) -> None:
    is_symmetric, sizes = _header(file)
    listed = on_diagonal = 0
    while chunk := file.read(CHUNK) + file.readline(CHUNK):
        listed += len(re.findall(rb"(?m)^ *\d", chunk))
        on_diagonal += is_symmetric and len(re.findall(rb"(?m)^ *(\d+) +\1\s", chunk))
    entries = 2 * listed - on_diagonal if is_symmetric else listed
    if sizes != [facts.size, facts.size, listed] or entries != facts.entries:
        raise ValueError(
            f"it has the sizes {sizes} and {entries} entries, but the published matrix has "
            f"{facts.size} rows and {facts.entries} entries"
        )


def check(archive: Path, name: str, facts: Facts) -> None:
    """Raises ValueError unless the archive holds the matrix NAME.mtx, once."""
    with tarfile.open(archive) as tar:
        members = [m for m in tar if PurePosixPath(m.name).name == f"{name}.mtx" and m.isfile()]
        file = tar.extractfile(members[0]) if len(members) == 1 else None
        if file is None:
            raise ValueError(f"it holds {len(members)} files named {name}.mtx")
        _check_sizes(file, facts)
        if facts.digest:
            file.seek(0)
            if content_digest(file) != facts.digest:
                raise ValueError("its entries are not those of the published matrix")
