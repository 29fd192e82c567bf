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
  /// The cells, a bit for each, and two words more.
  KILN_SHARED_FN int warp_bytes() const {
    return 32 * 16 * planes * packs + int(divide_up(packs * width + 2, 4)) * 16;
  }
};

/// A reduction by offsets of at most so many elements and segments gives each segment a team, of a
/// thread for so many elements of the mean. A segment with more steps for its team goes to the
/// block.
constexpr u64 most_for_teams = 1 << 18;
constexpr int teams_threads = 512;
constexpr u64 usual_team_steps = 4;
constexpr i64 most_team_steps = 32;
/// A team grows to a warp while all teams have fewer threads than this.
constexpr u64 spare_team_threads = 1 << 16;
/// From this mean length on, too few blocks would have work.
constexpr u64 most_team_mean = 1 << 14;

/// Segments of one width stay in registers. A short one takes few of each thread's, so that many
/// threads fit an SM; a long one takes a whole block. A longer one is split, and read in each
/// phase.
constexpr int widths_threads = 256;
constexpr int long_widths_threads = 1024;
KILN_SHARED_FN int width_packs(Shape shape, bool is_long) {
  const int pack_bytes = greater(shape.loaded, 4) * pack(shape.widest);
  return greater((is_long ? 128 : 32) / greater(pack_bytes, 16), 1);
}
/// Segments are split into pieces of at most so many elements, and at least so many while the GPU
/// has room for more.
constexpr i64 usual_split_piece = 32768;
constexpr i64 least_split_piece = 8192;
/// So few elements leave the GPU half empty, and each thread takes one pack.
constexpr u64 most_spread_elements = 1 << 18;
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
  return lesser(divide_up(width, least_piece), i64(tuning::long_widths_threads));
}
/// Room for a `StretchNote`.
KILN_SHARED_FN int stretch_note_bytes(Shape shape) {
  return 2 * int(divide_up(shape.state, 8)) * 8 + 16;
}
/// Room for the totals of every phase, with their padding.
KILN_SHARED_FN int totals_bytes(Shape shape) { return int(divide_up(shape.state, 8)) * 8 + 32; }

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
