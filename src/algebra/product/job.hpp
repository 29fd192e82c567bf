// The product on a GPU: what the host and the kernels agree on.
//
// A row goes through up to three tiers, each of which hands on those that it cannot hold:
//   1. a thread that merges, or a part of a warp with a hash table in shared memory, as suits a
//      sample of the rows;
//   2. a whole warp, with the largest such table;
//   3. a block, with a bitmap of all columns in global memory.
#pragma once

#include "algebra/sparse_rows.hpp"

namespace kiln::skeleton {
namespace product {

constexpr int merged_threads = 64;
/// The entries of A's row that each of the two merging kernels takes.
constexpr int few_ways = 6;
constexpr int many_ways = 10;
/// Longer rows of B would not stay in the cache while one thread walks them.
constexpr int most_merged_terms = 128;
constexpr int hashed_threads = 64;
constexpr int bitmap_threads = 256;
/// With f64 values, a block's two tables then take 24 KiB.
constexpr int most_slots = 1024;
/// Tables lie this many words apart, so that the teams of a warp read different banks.
constexpr int table_gap = 4;

/// The entries that a table may hold.
KILN_SHARED_FN int capacity_of(int slots) { return slots / 4 * 3; }

}  // namespace product

/// Step k gives the ways that a merge needs for one of some scattered rows; or more than it has.
struct SampleWays {
  static constexpr const char* name = "step_SampleWays";
  SortedPattern a, b;
  i64 rows;
  i64* ways;

  KILN_FN void operator()(i64 k) const {
    const EntryRange row = a.row(scattered_row(k, rows));
    i64 terms = 0;
    for (i64 e = row.begin; e < lesser(row.end, row.begin + product::many_ways); ++e)
      terms += b.row(a.columns[e]).size();
    ways[k] = terms <= product::most_merged_terms ? row.size() : product::many_ways + 1;
  }
};

/// Rows that one tier hands to the next, in any order.
struct RowList {
  i32* rows;
  u32* count;
};

template <class T>
struct ProductJob {
  SortedRows<T> a, b;
  NewRows<T> to;
  i64 rows;        ///< Of A.
  RowList listed;  ///< The rows to do. If it is null: all rows, or a sample.
  RowList handed_on;
  int sampled;  ///< If set: so many scattered rows are counted, into the first of `to.offsets`.
  int lanes;
  int slots;
  int capacity;  ///< A longer row is handed on.
  u32* bitmaps;  ///< For each block: `words` of zeros, which it leaves so, and as many ranks.
  i64 words;
};

}  // namespace kiln::skeleton
