// The plain data that the runtime hands to a kernel. Host code, nvcc and NVRTC all read this file,
// so it includes nothing. A change to a layout here needs a new `detail::kernel_abi_version`.
#pragma once

namespace kiln::abi {

using u8 = unsigned char;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long;
using u64 = unsigned long;
using f32 = float;
using f64 = double;
static_assert(sizeof(i64) == 8, "kiln needs an LP64 platform");

/// What every kernel of a row receives beside the row's own operands.
struct Launch {
  i64 n;
  void* scratch;        ///< Holds anything when the kernel starts.
  u32* counters;        ///< Zero when the kernel starts; the kernel leaves them zero.
  u64* status;          ///< Tagged look-back words: see kernels/cuda/look_back.cuh.
  i64 status_words;     ///< All that `status` holds, whether this launch needs them or not.
  u32* done;            ///< If set, a word in host memory to raise once the results are written.
  const void* program;  ///< CPU: the instructions of an interpreted chain.
  i32 threads;          ///< CPU: how many threads to ask for.
  bool aligned;         ///< GPU: every vector starts on a 16-byte boundary.
  bool streaming;       ///< CPU: the outputs are too large to be worth caching.
  bool fast_gather;     ///< CPU: the gather instruction beats separate loads.
};

/// Where a run of rows and entries starts: see families/spmv/cuda/csr_balanced.cuh.
struct Tile {
  i64 entry;
  i64 row;
};

/// Of `Launch::counters`, for each tile of a matrix with split rows.
constexpr int relay_bytes = 48;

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

struct SortJob {
  void* keys[2];    ///< The caller's array, then scratch of the same size.
  void* values[2];  ///< Likewise.
  void* state;      ///< GPU: a zeroed SortState, then status words. CPU: a histogram per thread.
  i64 n;
  u64 flip;  ///< XORed into each key's rank: the sign bit of signed keys, all bits to descend.
  i32 digit;
  i32 threads;
};

constexpr int sort_radix = 256;
/// From this many keys on, a status word has 64 bits: with a tile's padding, 30 would not count
/// them.
constexpr i64 wide_sort = (i64(1) << 30) - (1 << 16);

struct SortState {
  u64 starts[8][sort_radix];  ///< For each digit: first its histogram, then where each bin starts.
  u32 tickets[8];
  u32 varying;  ///< Bit d is set if the keys differ in digit d.
  u32 arrivals;
};

struct HashCounts {
  u64 size;
  u64 used;     ///< Slots that are not empty: entries and erased markers.
  u64 claimed;  ///< Equal to `size` between launches; runs ahead of it in a bounded insert.
};

struct HashTable {
  void* slots;  ///< The buckets, then one slot for each of the two keys that serve as markers.
  HashCounts* counts;
  u64 buckets;  ///< A prime that leaves 3 when divided by 4, below 2^32.
};

enum class HashStep : u8 { insert, combine, find, erase, extract, partition, build };
enum class Merge : u8 { assign, keep, sum, min, max };
enum class Number : u8 { i32, u32, f32, i64, u64, f64 };

/// A batch on a GPU, sorted by home bucket: see families/hash/cuda/build.cuh.
struct HashParts {
  void* entries;  ///< Slots, `room` of them for each part.
  u64* counts;
  i64 room;
  i32 shift;  ///< From a home bucket to its part.
};

struct HashJob {
  HashTable table;
  void* keys;
  void* values;
  bool* found;
  const void* old_slots;  ///< If set, a table whose entries stand in for `keys` and `values`.
  HashParts from;         ///< If set, they do likewise.
  HashParts to;
  u64* tally;  ///< Rejected keys of a bounded insert; entries written by an extract.
  i64 n;
  u64 limit;     ///< If not zero, insert no key that would take the size past it.
  u64 constant;  ///< What `find` gives for an absent key; what is inserted if `values` is null.
  i32 threads;
  HashStep step;
  Merge merge;
  Number number;
  u8 key_bytes;
  u8 value_bytes;
};

}  // namespace kiln::abi
