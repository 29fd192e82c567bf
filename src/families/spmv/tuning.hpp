// The sizes and thresholds of sparse products.
#pragma once

#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

constexpr int spmv_threads = 256;
/// All that an SM can hold.
constexpr int spmv_most_blocks_per_sm = 2048 / spmv_threads;
/// These cap the registers, except on sm_75, which holds only four such blocks anyway. Watch for
/// spills: a few bytes a thread are a tenth of a sparse row's traffic.
constexpr int resident_blocks = blocks_that_fit(spmv_most_blocks_per_sm, spmv_threads);
KILN_SHARED_FN int csr_balanced_blocks_per_sm(int /*value_bytes*/, bool /*folds*/) {
  return lesser(6, resident_blocks);
}
/// Left to itself, ptxas gives a fold over entries 32 registers, and waits for a load before the
/// next.
constexpr int folding_lanes_blocks_per_sm = lesser(5, resident_blocks);
/// With a fifth block the folds of f64 spill: a CG iteration on a mesh takes 100 us, not 92.
KILN_SHARED_FN int hll_blocks_per_sm(int value_bytes, bool folds) {
  return lesser(value_bytes == 8 && folds ? 4 : 5, resident_blocks);
}
/// f32 has half the bytes for each load, so it needs more threads to fill the memory's time.
KILN_SHARED_FN int hll_staged_blocks_per_sm(int value_bytes, bool folds) {
  return lesser(value_bytes == 8 ? 4 : folds ? 5 : 6, resident_blocks);
}
KILN_SHARED_FN int hll_short_blocks_per_sm(int value_bytes, bool folds) {
  return lesser(value_bytes == 8 ? 5 : folds ? 6 : 8, resident_blocks);
}

/// How many runs an HLL thread loads at once: as many as those registers hold.
struct Batches {
  int singles;
  int codes;  ///< Singles with a dictionary.
  int runs;
};
KILN_SHARED_FN Batches hll_batches(int value_bytes, bool folds) {
  return {value_bytes == 4 && !folds ? 8 : 4, folds ? 4 : 8, 2};
}
KILN_SHARED_FN Batches short_batches(int value_bytes) { return {4, value_bytes, 1}; }
constexpr Batches staged_batches{8, 8, 2};
/// Short rows with a dictionary ask L2 for what the block so many rows on will start with: a little
/// more than the GPU holds at once.
constexpr int hll_rows_ahead = 1 << 18;
constexpr int hll_short_width = 8;
/// HLL with its vectors stays in L2 up to this share of it. At 74% that gives 12.6 us against 15.1;
/// at 84% it would give 18.1 against 17.7, and at 109% 24.0 against 18.7.
constexpr u64 hll_cached_percent = 80;

/// A row is not split if it fits in the room that a tile has to spare, which is at least this. That
/// saves it the atomic hand-over.
constexpr int short_row = 128;
/// Rows plus entries in a balanced tile. Small matrices take small tiles, to reach every SM.
constexpr int least_tile_items = 384;
constexpr int tile_capacity = 8 * spmv_threads;
constexpr int most_tile_items = tile_capacity - short_row;
/// A product and a row start for each item, and the edges.
KILN_SHARED_FN int tile_shared_bytes(int value_bytes) {
  return tile_capacity * (value_bytes + 2) + 64;
}
/// HLL sorts rows by length within windows of this many: enough to remove most padding, and few
/// enough that a window's part of x and y stays in cache.
constexpr int hll_window = 256;
/// Sorting scatters the accesses to x and y, so it must save one slot in this many.
constexpr int hll_sort_gain = 8;

/// A window stages at most this many columns: in f64, the shared memory of a balanced tile.
constexpr int most_staged = 2560;

/// Longer rows than this many times the mean, and than the least below, leave their hack.
constexpr u64 hll_overflow_factor = 4;
constexpr u64 gpu_least_overflow = 32;
/// The CPU computes padding, which the GPU skips.
constexpr u64 cpu_least_overflow = 16;

// ---- The automatic choice of a sparse layout

/// Balanced tiles that keep an SM busy.
constexpr int tiles_per_sm = 6;
/// A smaller matrix would not repay the measuring of HLL.
constexpr int gpu_least_hll_entries = 20'000;
constexpr int cpu_least_hll_entries = 2000;
/// A warp; and four AVX-512 vectors of f64, which share the cost of starting a hack.
constexpr int hack_size = 32;
/// HLL is never chosen if it takes more than this share of CSR's bytes.
constexpr u64 hll_most_percent = 124;
/// Beyond this share of CSR's bytes, the CPU tries hacks of half the size, which pad less.
constexpr u64 cpu_halving_percent = 110;
/// In a fold over any layout, a row with more entries than this for each thread takes a whole warp.
constexpr u64 csr_most_per_lane = 16;

// ---- What a large matrix on a GPU gets if it is multiplied often

constexpr u64 least_refined_entries = 800'000;
/// The products that repay the coding of values, and the rest.
constexpr u64 products_for_codes = 20;
constexpr u64 products_for_reordering = 500;
/// Lanes whose columns are further apart than this read different lines of x.
constexpr int near_columns = 16;
/// Rows are clustered if this share of the entries is that far from its neighbours.
constexpr u64 least_scattered_percent = 50;
/// The clusters are kept if they stage at most this many columns for 100 such entries.
constexpr u64 most_staged_percent = 50;
/// Rows for each seed, at each level of the clustering.
constexpr u32 cell_sizes[] = {12, 96, 768};
/// The radius of the largest cells in a planar mesh.
constexpr int most_cell_rounds = 40;
/// One block fills an SM: so many groups of threads share the popular columns, and each has a tile.
constexpr int popular_groups = 4;
/// Its shared memory. The rest of the SM's must serve as L1 for the other columns: R-MAT of
/// 24 M entries takes 215 us so, 227 us with 195 KB, and 281 us with 227 KB.
constexpr int popular_shared_bytes = 163 * 1024;
/// They cost a launch, which they repay from this many entries on, if they have this share of them.
constexpr u64 least_popular_entries = 4'000'000;
constexpr u64 least_popular_percent = 25;
/// Entries from which popularity is judged.
constexpr u64 popular_samples = 1 << 19;

// ---- The CPU

/// How far ahead entries are requested: a page of f64.
constexpr i64 cpu_entries_ahead = 512;
/// The same for lines that go to L1, in bytes of values. On a Zen 3, a page costs a large f64 mesh
/// up to a fifth of its speed, and 512 bytes cost an f32 matrix of blocks a quarter.
constexpr i64 cpu_value_bytes_ahead_in_l1 = 1536;
/// Vectors of a hack that are summed side by side: with AVX2, all of a hack of f64, which is then
/// read in one pass.
constexpr int cpu_hack_vectors = 8;
/// The least work of a chunk, which costs two searches to find.
constexpr i64 cpu_least_product_chunk = 16384;
/// A shorter CSR row is summed an entry at a time: adding up the lanes would cost more than they
/// save.
constexpr int cpu_least_vector_row = 16;
/// The most for a vector that is filled by separate loads. A longer one saves few instructions, can
/// slow the clock, and leaves more of a CSR row over.
constexpr int cpu_loaded_vector_bytes = 32;
/// Threads share a row in pieces of this many entries, once one row has the second number. That
/// takes one more parallel region, which costs about as much as a piece.
constexpr i64 cpu_piece = 4096;
constexpr i64 cpu_least_split_row = 8 * cpu_piece;

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
