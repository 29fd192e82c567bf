// Every tile size and threshold, with its reason. Kernels and the code that launches them both read
// this file. The GPU values are for Hopper; none of them affects correctness.
#pragma once

#include "kernels/target.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

// ---- Map and reduce on the GPU

/// Elements in one load: as many as fit 16 bytes of the row's widest vector.
KILN_SHARED_FN int pack(int widest) { return 16 / greater(widest, 2); }

constexpr int map_threads = 256;
/// Packs per thread. Memory is saturated once each thread has 32 bytes in flight.
KILN_SHARED_FN int map_packs(int widest, int loaded) { return loaded > widest ? 1 : 2; }
KILN_SHARED_FN int map_tile(int widest, int loaded) {
  return map_threads * map_packs(widest, loaded) * pack(widest);
}

constexpr int reduce_threads = 512;
/// Packs per thread and step: 64 bytes in flight, since no store overlaps the wait.
KILN_SHARED_FN int reduce_packs(int widest, int loaded) {
  return loaded > 2 * widest ? 1 : loaded > widest ? 2 : 4;
}
KILN_SHARED_FN int reduce_tile(int widest, int loaded) {
  return reduce_threads * reduce_packs(widest, loaded) * pack(widest);
}
/// Every block adds a partial total that the last block must read, so the grid stays small.
constexpr int reduce_blocks_per_sm = 4;

// ---- Scan and select on the GPU

/// A tile waits for its predecessors in shared memory, so throughput follows the bytes that an SM
/// can hold. Five tiles of 44 KB fill it, and each stays below the 48 KB that needs no opt-in.
constexpr int scan_threads = 256;
constexpr int scan_packs = 11;
KILN_SHARED_FN int scan_tile(int widest) { return scan_threads * scan_packs * pack(widest); }
constexpr int select_threads = 256;
constexpr int select_bytes = 44 * 1024;
KILN_SHARED_FN int select_packs(int widest, int kept) {
  const int fit = select_bytes / (select_threads * pack(widest) * kept);
  return lesser(fit, 16);
}
KILN_SHARED_FN int select_tile(int widest, int kept) {
  return select_threads * select_packs(widest, kept) * pack(widest);
}

// ---- Sort on the GPU

constexpr int sort_threads = 384;
constexpr int sort_blocks_per_sm = 2;
/// Keys per thread: what the registers hold. Long tiles make long runs, and few look-backs.
KILN_SHARED_FN int sort_items(int key_bytes, int value_bytes) {
  return greater(key_bytes, value_bytes) == 8 ? 11 : 22;
}
/// Predecessors read at once while looking back: each read is a round trip to L2.
constexpr int sort_look_back = 4;
constexpr int sort_count_threads = 1024;

// ---- Sparse products on the GPU

constexpr int spmv_threads = 256;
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

// ---- Hash tables

constexpr int hash_threads = 256;
/// A large insert builds the table in windows of this size; six fill an SM's shared memory.
constexpr int hash_window_bytes = 32 * 1024;
constexpr int build_threads = 256;
/// It first sorts its batch by so many bits at most in each pass, and so many bytes in each block.
constexpr int partition_bits = 8;
constexpr int partition_bytes = 32 * 1024;
constexpr int partition_threads = 512;
/// That pays from this many keys on, if the batch has one for every so many bytes of the table.
constexpr u64 build_least_keys = 4'000'000;
constexpr u64 build_most_bytes_per_key = 64;
/// Double hashing starts with this many steps among this many buckets: a page of 32-bit pairs.
constexpr u32 hash_near_steps = 8;
constexpr u32 hash_near_buckets = 128;
/// Keys that a CPU thread probes in one round, and how many of their buckets are on their way.
constexpr int hash_group = 1024;
constexpr int hash_ahead = 64;

// ---- The CPU

/// Elements evaluated at once: their results stay in L1 until the sink has taken them.
constexpr int cpu_block = 256;
/// How far ahead inputs are requested: a page of f32 for a map, and of f64 for a matrix.
constexpr i64 cpu_elements_ahead = 1024;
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
/// Independent accumulators of a reduction: enough to hide the latency of a vector add.
constexpr int cpu_lanes = 64;
/// Work is cut into chunks by its size alone, so that no result depends on the number of threads.
constexpr int cpu_chunks = 1024;
constexpr int cpu_least_chunk = 4096;
/// The results of one scan or select tile wait in L2 for the tile's prefix.
constexpr int cpu_tile_bytes = 64 * 1024;
/// Work on fewer bytes than this takes one thread; anything larger takes all. No team is in
/// between, because libgomp ends and restarts threads whenever the team's size changes.
constexpr int cpu_parallel_bytes = 192 * 1024;
/// Outputs beyond this size bypass the cache, which saves reading them before they are written.
constexpr int cpu_streaming_bytes = 32 << 20;

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
