"""The element types of the table's language."""

import math
import struct
from dataclasses import dataclass
from typing import Literal

Number = int | float


@dataclass(frozen=True)
class DType:
    name: str
    kind: Literal["float", "signed", "unsigned", "bool", "half"]
    """A half is only stored and converted."""
    size: int
    cpp: str

    @property
    def is_float(self) -> bool:
        return self.kind == "float"

    @property
    def is_integer(self) -> bool:
        return self.kind in ("signed", "unsigned")

    @property
    def enumerator(self) -> str:
        return "boolean" if self.kind == "bool" else self.name

    @property
    def in_memory(self) -> str:
        """The type in which a kernel moves it. A caller's bool may be any byte."""
        return "u8" if self.kind == "bool" else self.name

    @property
    def lowest(self) -> Number:
        if self.is_float:
            return -math.inf
        return -(1 << (8 * self.size - 1)) if self.kind == "signed" else 0

    @property
    def highest(self) -> Number:
        if self.is_float:
            return math.inf
        return 1 if self.kind == "bool" else (1 << 8 * self.size) - 1 + self.lowest

    def fit(self, value: Number) -> Number:
        """The value of this type that an exact result becomes: floats round, integers wrap."""
        if self.kind == "bool":
            return int(bool(value))
        if self.is_integer:
            return (int(value) - self.lowest) % (1 << 8 * self.size) + self.lowest
        try:
            wide = float(value)
            return float(struct.unpack("<f", struct.pack("<f", wide))[0]) if self is F32 else wide
        except OverflowError:
            return math.inf if value > 0 else -math.inf


F32 = DType("f32", "float", 4, "float")
F64 = DType("f64", "float", 8, "double")
I32 = DType("i32", "signed", 4, "std::int32_t")
U32 = DType("u32", "unsigned", 4, "std::uint32_t")
I64 = DType("i64", "signed", 8, "std::int64_t")
U64 = DType("u64", "unsigned", 8, "std::uint64_t")
U8 = DType("u8", "unsigned", 1, "std::uint8_t")
BOOL = DType("bool", "bool", 1, "bool")
I8 = DType("i8", "signed", 1, "std::int8_t")
I16 = DType("i16", "signed", 2, "std::int16_t")
U16 = DType("u16", "unsigned", 2, "std::uint16_t")
F16 = DType("f16", "half", 2, "::kiln::Float16")
BF16 = DType("bf16", "half", 2, "::kiln::BFloat16")


def summed_as(dtype: DType) -> DType:
    """The type of a sum or product. Integers of under 32 bits widen, as in NumPy."""
    if dtype.is_integer and dtype.size < 4:
        return I64 if dtype.kind == "signed" else U64
    return dtype


ROW_TYPES = {t.name: t for t in (F32, F64, I32, U32, I64, U64)}
"""What T can be."""
ALL_TYPES = {t.name: t for t in (BOOL, U8, I32, U32, I64, U64, F32, F64, I8, I16, U16, F16, BF16)}
"""In the order of kiln::Type, and of the constants in kiln.h."""
