// The sizes that several families share, each with its reason; a family's own stand in its folder.
// Kernels and the code that launches them both read them. The GPU values are for Hopper, and no
// value affects correctness.
#pragma once

#include "kernels/target.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

// ---- The GPU

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
constexpr int sm_threads = 1024;
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ != 800 && __CUDA_ARCH__ != 900 && \
    __CUDA_ARCH__ != 1000
constexpr int sm_threads = 1536;
#else
constexpr int sm_threads = 2048;
#endif

/// For launch bounds, in which ptxas refuses more blocks than the target's SM can hold.
KILN_SHARED_FN int blocks_that_fit(int blocks, int threads) {
  return lesser(blocks, sm_threads / threads);
}

/// Elements in one load: as many as fit 16 bytes of the row's widest vector.
KILN_SHARED_FN int pack(int widest) { return 16 / greater(widest, 2); }

/// A tile that polls without pause slows those that it waits for: a scan of 2^27 i64 takes 673 us
/// without, and 651 to 656 us with 50 to 300 ns.
constexpr unsigned look_back_pause_ns = 150;

/// So few tiles all start at once. Each then reads every earlier total, and saves a wait of 0.7 us.
constexpr unsigned flat_tiles = 512;
/// With totals of more than eight bytes, that reading soon costs more.
constexpr unsigned flat_wide_tiles = 200;

/// The packs for each thread of a scan or select, where one pack each makes a tile of `least_tile`.
/// A very short input takes one tile, which needs no look-back; a short one is spread over the SMs.
KILN_SHARED_FN int packs_for(i64 n, int least_tile, int most_packs) {
  constexpr int alone_packs = 5;
  constexpr int spread_tiles = 128;
  constexpr int full_tiles = 32;
  const i64 packs = greater(divide_up(n, least_tile), i64(1));
  if (packs >= i64(full_tiles) * most_packs) return most_packs;
  return int(packs <= lesser(alone_packs, most_packs) ? packs : divide_up(packs, spread_tiles));
}

// ---- The CPU

/// Elements evaluated at once: their results stay in L1 until the sink has taken them.
constexpr int cpu_block = 256;
/// How far ahead inputs are requested: a page of f32.
constexpr i64 cpu_elements_ahead = 1024;
/// Independent accumulators of a reduction: enough to hide the latency of a vector add.
constexpr int cpu_lanes = 64;
/// Work is cut into chunks by its size alone, so that no result depends on the number of threads.
constexpr int cpu_chunks = 1024;
constexpr int cpu_usual_chunk = 4096;
/// A few usual chunks would leave most threads idle, and pull the vectors from their caches. With
/// quarters, an iteration of CG on 11,000 rows and 16 threads takes 47 us, not 78; a sum of that
/// length on one thread takes about a fifth longer.
KILN_SHARED_FN i64 cpu_chunk(i64 n) {
  constexpr i64 usual = cpu_usual_chunk;
  if (usual < n && n < 16 * usual) return usual / 4;
  return usual * divide_up(n + 1, cpu_chunks * usual);
}
/// The results of one scan or select tile wait in L2 for the tile's prefix.
KILN_SHARED_FN int cpu_tile(int element_bytes) {
  return 64 * 1024 / element_bytes / cpu_block * cpu_block;
}
/// Work on fewer bytes than this takes one thread; anything larger takes all. No team is in
/// between, because libgomp ends and restarts threads whenever the team's size changes.
constexpr int cpu_parallel_bytes = 192 * 1024;
/// Beside busy processes, only work that outlasts several slices of the scheduler takes them.
constexpr int cpu_crowded_bytes = 256 << 20;
/// Outputs beyond this size bypass the cache, which saves reading them before they are written.
constexpr int cpu_streaming_bytes = 32 << 20;

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
