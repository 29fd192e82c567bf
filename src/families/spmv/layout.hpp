// A sparse matrix, as the host lays it out and the kernels read it.
#pragma once

#include "kernels/abi.hpp"

namespace kiln::abi {

/// Where a run of rows and entries starts: see families/spmv/cuda/csr_balanced.cuh.
struct Tile {
  i64 entry;
  i64 row;
};

enum class ValueCoding : u32 {
  plain,
  single,      ///< An f32 for each f64.
  dictionary,  ///< A u8 for each value.
  ones,        ///< Nothing is stored.
};
constexpr int dictionary_size = 128;

/// How an array of values is coded. The codes fill the start of an array that has room for plain
/// values, and this lives on the device. So new values can undo the coding behind a graph's back.
struct Codebook {
  ValueCoding coding;
  i32 size;
  u64 dictionary[dictionary_size + 1];  ///< The bits of each value, in rising order; then zeros.
};

struct Csr {
  const void* offsets;
  const i32* columns;    ///< Of 64-bit columns, only the low halves are read.
  const void* values;    ///< Null if every value is 1.
  const Codebook* book;  ///< Null if the values are plain.
  const i32* popular;    ///< If set, a negative column c stands for popular[~c].
  const Tile* tiles;     ///< tile_count + 1 of them.
  i64 rows;
  i32 tile_count;
  i32 tile_items;
  i32 popular_count;
  u8 wide_offsets;
  u8 wide_columns;
  u8 base;
  u8 has_split_rows;
};

/// How a hack stores the column indices of each of its patterns.
enum class Coding : u8 {
  wide,      ///< An i32 for each run.
  narrow,    ///< A u16 for each run, counted from `Hack::base`; or its place among staged columns.
  diagonal,  ///< An i32 for each slot, counted from the row's number.
};

/// One ELLPACK block of HLL. Slot k of lane j has its value at (first_slot + k) * hack size + j.
/// Neighbouring lanes may share a pattern of columns. Run k of pattern p has index k * patterns +
/// p.
struct alignas(16) Hack {
  u32 first_slot;
  u32 first_index;  ///< In units of `index_unit` bytes.
  i32 base;
  u16 width;
  u8 last_pattern;
  u8 run : 4;  ///< One index stands for this many consecutive columns.
  Coding coding : 4;
};
constexpr int index_unit = 32;

/// The row that one lane of a hack holds.
struct alignas(4) Lane {
  u16 length;  ///< `absent` past the last row, and for a row that is kept in the overflow.
  u8 row;      ///< Counted from the start of the lane's window.
  u8 pattern;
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
  const Codebook* book;
  const i32* order;   ///< If set: the rows that the windows hold, in place of consecutive ones.
  const u32* stages;  ///< If set: where each window's part of `staged` starts.
  const i32* staged;  ///< The distinct columns of each window, in rising order.
  i64 hack_count;
  i32 threads_per_row;
  u8 hack_shift;  ///< The logarithm of the hack size.
  bool fits_l2;
};

}  // namespace kiln::abi
