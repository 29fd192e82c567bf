// The tiles of rows with segments.
#pragma once

#include "kernels/shape.hpp"
#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

/// As in a scan, a tile waits in shared memory, and throughput follows the bytes that an SM can
/// hold. Four of these, with their marks, fill it.
constexpr int segments_threads = 256;
constexpr int segments_bytes_per_thread = 13 * 16;
/// A tile that looks back asks L2 for what lies so far on, which adds to the bytes in flight.
constexpr i64 segments_bytes_ahead = 8 << 20;
/// Lanes with at most so many tails each write their runs themselves.
constexpr int few_tails = 2;

/// Each element of a tile has a cell. It holds the inputs, and later the outputs, followed by what
/// the segment's outputs are made from: a run's key, and the total so far. A cell is spread over
/// planes, a unit in each, so that a vector can be copied to its plane 16 bytes at a time.
struct SegmentTiling {
  int key_at;  ///< These three in bytes.
  int state_at;
  int unit;
  int planes;
  int width;  ///< Cells in a pack.
  int packs;  ///< The most for a thread. An odd number keeps the runs in different banks.

  KILN_SHARED_FN SegmentTiling(Shape shape, bool has_runs)
      : key_at(shape.stored),
        state_at(key_at + (has_runs ? shape.widest : 0)),
        unit(greater(shape.widest, 4)),
        planes(int(divide_up(
            greater(greater(shape.loaded, 1), shape.ends > 0 ? state_at + shape.state : key_at),
            unit))),
        width(16 / unit),
        packs((greater(segments_bytes_per_thread / 16 / planes, 1) - 1) | 1) {}

  KILN_SHARED_FN int tile() const { return segments_threads * packs * width; }
  /// The runs that a stretch may leave in scratch: at most one for each lane.
  KILN_SHARED_FN int most_parked() const { return lesser(4 * packs * width, 32); }
  /// The cells, a bit for each, and two words more.
  KILN_SHARED_FN int warp_bytes() const {
    return 32 * 16 * planes * packs + int(divide_up(packs * width + 2, 4)) * 16;
  }
};

/// With fewer tiles, the pass that stores parked runs costs more than the look-backs.
constexpr u64 least_parking_tiles = 2500;

/// A reduction by offsets of at most so many elements and segments gives each segment a team.
constexpr u64 most_for_teams = 1 << 21;
/// So does a larger one, if its segments have this mean length;
constexpr u64 most_for_large_teams = 1 << 24;
constexpr u64 least_large_team_mean = 256;
/// and a still larger one, if they are also enough to fill the GPU several times.
constexpr u64 most_for_many_teams = 1 << 29;
constexpr u64 least_many_teams = 2048;
constexpr int teams_threads = 512;
/// A team has a thread for so many elements of the mean; for more, once the teams fill the GPU.
constexpr u64 usual_team_steps = 4;
constexpr u64 busy_team_steps = 64;
/// A segment goes to the whole block if it has more steps than this, and so many times the mean.
constexpr i64 most_team_steps = 32;
constexpr i64 least_long_means = 3;
/// A team grows to a warp while all teams have fewer threads than this.
constexpr u64 spare_team_threads = 1 << 16;
/// A segment of more than so many pieces is shared among blocks. There are at most as many pieces
/// as one block has threads.
constexpr i64 least_giant_pieces = 4;
KILN_SHARED_FN i64 giant_piece(i64 n) { return greater(divide_up(n, teams_threads), i64(1) << 13); }
/// In a shorter input, one block takes even the longest segment sooner than several would join.
constexpr i64 least_for_giants = 1 << 17;
KILN_SHARED_FN int giant_pieces(i64 n) {
  return n < least_for_giants ? 0 : int(divide_up(n, giant_piece(n)));
}

/// Segments of one width stay in registers. A longer one than a block can hold is split, and read
/// in each phase.
constexpr int widths_threads = 1024;
/// There are three kernels, in which a thread holds 16, 64 and 128 bytes. The functions of f64 take
/// many registers themselves, so there the last two hold half.
KILN_SHARED_FN int width_packs(Shape shape, int kernel) {
  const int bytes = kernel == 0 ? 16 : (shape.widest < 8 ? 64 : 32) * kernel;
  return greater(bytes / greater(greater(shape.loaded, 4) * pack(shape.widest), 16), 1);
}
KILN_SHARED_FN int split_packs(Shape shape) { return lesser(width_packs(shape, 2), 2); }
/// Segments are split into pieces of at most so many elements, and of fewer while the GPU has room
/// for more blocks.
constexpr u64 usual_split_piece = 32768;
constexpr u64 least_split_threads = 128;
constexpr u64 most_split_threads = 512;
/// The further launches of a split take as long as an SM takes for so many narrow elements.
constexpr u64 split_launches_cost = 24'000;
/// The model that picks among the three kernels. In the time of a narrow element: a wide one, what
/// a thread spends besides its elements, and what a group of several warps adds.
constexpr u64 width_wide_cost = 3;
constexpr u64 width_thread_cost = 6;
constexpr u64 width_barrier_cost = 4;
/// An SM takes as long as if it had so many more threads, whose place the waits take.
constexpr u64 width_idle_threads = 256;
/// Groups within a warp come in blocks of so many threads; or of twice that, if each SM gets many.
constexpr int few_width_threads = 128;
constexpr u64 least_many_width_threads = 1024;
/// A block that fills its SM asks L2 for the segment so many on: about one for each SM.
constexpr i64 widths_ahead = 132;

// ---- The CPU

/// A tile, and a piece of a wide segment: its elements stay in L2 between two walks.
constexpr i64 cpu_segment_tile = 16384;
/// A segment with fewer elements is folded one at a time.
constexpr int cpu_segment_lanes = 16;
constexpr int cpu_scan_group = 8;
/// From this mean length on, finding each run's end beats a walk without branches.
constexpr i64 cpu_long_run = 12;

}  // namespace tuning

/// Into how many pieces a wide segment is cut, each with a partial total.
KILN_SHARED_FN i64 pieces_of(i64 width, i64 least_piece) {
  return lesser(divide_up(width, least_piece), i64(tuning::widths_threads));
}
/// Room for what a stretch or a piece leaves for a later one to read.
KILN_SHARED_FN int stretch_note_bytes(Shape shape) {
  return 2 * int(divide_up(shape.state, 8)) * 8 + 16;
}
/// Room for the totals of every phase, with their padding.
KILN_SHARED_FN int totals_bytes(Shape shape) { return int(divide_up(shape.state, 8)) * 8 + 32; }

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
