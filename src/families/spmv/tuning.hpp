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
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
constexpr int hll_blocks_per_sm = 4, csr_balanced_blocks_per_sm = 4;
#else
constexpr int hll_blocks_per_sm = 5, csr_balanced_blocks_per_sm = 6;
#endif
/// A row this short is never split between tiles, which spares it the atomic hand-over.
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

/// Longer rows than this many times the mean, and than the least below, leave their hack.
constexpr u64 hll_overflow_factor = 4;
constexpr u64 gpu_least_overflow = 32;
/// The CPU computes padding, which the GPU skips.
constexpr u64 cpu_least_overflow = 16;

// ---- The automatic choice of a sparse layout

/// Threads, and balanced tiles, that keep an SM busy.
constexpr int threads_per_sm = 1536;
constexpr int tiles_per_sm = 6;
/// Below this a product is bound by latency, and CSR has the shorter chain of dependent loads.
constexpr int gpu_least_hll_entries = 800'000;
constexpr int cpu_least_hll_entries = 2000;
/// A warp; and four AVX-512 vectors of f64, which share the cost of starting a hack.
constexpr int hack_size = 32;
/// HLL is never chosen if it takes more than this share of CSR's bytes.
constexpr u64 hll_most_percent = 124;
/// Nor is it chosen on a GPU if this much of it is CSR anyway.
constexpr u64 gpu_most_overflow_percent = 20;
/// Rows this short on average get one GPU thread each, and a block waits for its longest. If hacks
/// reach this many times the mean, HLL must save bytes to beat the balanced kernel.
constexpr u64 gpu_short_mean = 8;
constexpr u64 gpu_uneven_factor = 3;
constexpr u64 gpu_uneven_percent = 95;
/// Beyond this share of CSR's bytes, the CPU tries hacks of half the size, which pad less.
constexpr u64 cpu_halving_percent = 110;
/// HLL adds threads to each row until the grid is this many times what the GPU holds.
constexpr u64 hll_waves = 2;
/// The balanced kernel takes over when the longest row has more entries than this for each thread.
constexpr int csr_most_per_lane = 16;

// ---- The CPU

/// How far ahead entries are requested: a page of f64.
constexpr i64 cpu_entries_ahead = 512;
/// Vectors of a hack that are summed side by side: as many as the registers of AVX2 hold.
constexpr int cpu_hack_vectors = 4;
/// A shorter CSR row is summed an entry at a time: adding up the lanes would cost more than they
/// save.
constexpr int cpu_least_vector_row = 16;
/// A longer one takes vectors of at most this size, which leave few entries over.
constexpr int cpu_row_vector_bytes = 32;
/// Threads share a row in pieces of this many entries, once one row has the second number. That
/// takes one more parallel region, which costs about as much as a piece.
constexpr i64 cpu_piece = 4096;
constexpr i64 cpu_least_split_row = 8 * cpu_piece;

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
