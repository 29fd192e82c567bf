// A sparse matrix, as the host lays it out and the kernels read it.
#pragma once

#include "kernels/abi.hpp"

namespace kiln::abi {

/// Where a run of rows and entries starts: see families/spmv/cuda/csr_balanced.cuh.
struct Tile {
  i64 entry;
  i64 row;
};

struct Csr {
  const void* offsets;
  const i32* columns;  ///< Of 64-bit columns, only the low halves are read.
  const void* values;  ///< Null if every value is 1.
  const Tile* tiles;   ///< tile_count + 1 of them.
  i64 rows;
  i32 tile_count;
  i32 tile_items;
  u8 wide_offsets;
  u8 wide_columns;
  u8 base;
  u8 has_split_rows;
};

/// How a hack stores its column indices.
enum class Coding : u8 {
  wide,      ///< An i32 for each row and run.
  narrow,    ///< A u16 for each row and run, counted from `Hack::base`.
  diagonal,  ///< An i32 for each slot, counted from the row's number: all rows share the pattern.
};

/// One ELLPACK block of HLL. Slot k of lane j has its value at (first_slot + k) * hack size + j.
struct alignas(16) Hack {
  u32 first_slot;
  u32 first_index;  ///< In units of `index_unit` bytes.
  i32 base;
  u16 width;
  u8 run;  ///< One index stands for this many consecutive columns.
  Coding coding;
};
constexpr int index_unit = 32;

/// The row that one lane of a hack holds.
struct alignas(4) Lane {
  u16 length;  ///< `absent` past the last row, and for a row that is kept in the overflow.
  u16 row;     ///< Counted from the start of the lane's window.
};
constexpr u16 absent = 0xffff;

/// A matrix in either format. For HLL, `csr` holds the overflow: the rows too long for a hack.
struct Matrix {
  Csr csr;
  const i32* overflow_rows;
  const Hack* hacks;
  const Lane* lanes;
  const u8* indices;
  const void* values;  ///< Null if every value is 1.
  i64 hack_count;
  i64 threads_per_row;
  i64 cols;  ///< HLL only.
};

}  // namespace kiln::abi
