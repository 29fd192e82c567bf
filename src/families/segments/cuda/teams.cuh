// A reduction by offsets in one launch, where flat.cuh takes three: for a short input, or for long
// segments. A team of threads folds each segment, and the whole block one that is long for its
// team.
//
// A segment that is long even for a block, a giant, is left to the first blocks of the launch.
// Those stand at equal distances in the elements, and the last of them to finish joins their
// totals.
#pragma once

#include "families/segments/cuda/widths.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// This thread's share of elements [begin, end), which `size` threads take in turn.
template <class Row>
KILN_FN typename Row::State fold_strided(const Row& row, Segment at, int begin, int end, int size) {
  using Fold = typename Row::Fold;
  constexpr int batch = Row::shape.loaded <= 8 ? 8 : 2;
  auto total = Fold::identity();
  int first = begin + (threadIdx.x & (size - 1));
  const auto fold_batch = [&]<int Count, bool Whole>() {
    const auto has = [&](int k) { return Whole || first + k * size < end; };
    typename Row::In in[Count] = {};
    KILN_UNROLL
    for (int k = 0; k < Count; ++k) {
      if (has(k)) in[k] = row.inputs(first + k * size);
    }
    KILN_UNROLL
    for (int k = 0; k < Count; ++k) {
      if (has(k))
        total = Fold::combine(total, row.terms(Phase<0>(), first + k * size, at, {}, in[k]));
    }
    first += Count * size;
  };
  _Pragma("unroll 1")
  while (first + (2 * batch - 1) * size < end) fold_batch.template operator()<2 * batch, true>();
  _Pragma("unroll 1")
  while (first < end) fold_batch.template operator()<batch, false>();
  return total;
}

KILN_FN bool is_giant(const Launch& launch, i64 length) {
  return launch.n >= tuning::least_for_giants &&
         length > tuning::least_giant_pieces * tuning::giant_piece(launch.n);
}

/// Block b takes the giant that holds element b * piece, if it is one: up to the next block's
/// element, and from its start if no earlier block has it.
template <class Row>
class GiantPiece {
  using Fold = typename Row::Fold;
  using Carry = Carrying<Fold, u32, false>;
  static constexpr int threads = tuning::teams_threads;
  static constexpr u32 one_giant = 1 << 16;

  /// In `Launch::counters`, after the count of arrivals. All are zero between launches.
  struct Note {
    typename Row::State total;
    u32 segment;
    bool is_giant;
    bool ends;
  };
  static_assert(sizeof(Note) <= stretch_note_bytes(Row::shape));

 public:
  KILN_FN GiantPiece(const Launch& launch, const Row& row) : launch_(launch), row_(row) {}

  /// All threads call.
  KILN_FN void run() const {
    const i64 piece = tuning::giant_piece(launch_.n);
    const i64 own = blockIdx.x * piece;
    const i64 segment = holding(own);
    const Segment at{segment, row_.cuts()[segment]};
    const i64 end = row_.cuts()[lesser(segment + 1, row_.cuts().count)];
    const bool has_giant = 0 <= at.start && at.start <= own && own < end && end <= launch_.n &&
                           is_giant(launch_, end - at.start);
    if (has_giant) {
      const auto total = group_reduce<Fold, Note>(
          fold_strided(row_, at, int(at.start > own - piece ? at.start : own),
                       int(lesser(end, own + piece)), threads),
          threads);
      if (threadIdx.x == 0) {
        notes()[blockIdx.x] = {total, u32(segment), true, end <= own + piece};
        __threadfence();
      }
    }
    if (__syncthreads_or(threadIdx.x == 0 && is_to_join(has_giant))) join();
  }

 private:
  KILN_FN Note* notes() const { return reinterpret_cast<Note*>(launch_.counters + 2); }

  /// As `Offsets::holding`, with a probe for each thread at each step.
  KILN_FN i64 holding(i64 i) const {
    int low = 0;
    for (int count = int(row_.cuts().count); count > 0;) {
      const int part = count / threads + 1;
      const int probe = (threadIdx.x + 1) * part;
      const int passed =
          part * __syncthreads_count(probe <= count && row_.cuts()[low + probe] <= i);
      low += passed;
      count = lesser(count - passed, part - 1);
    }
    return low;
  }

  KILN_FN bool is_to_join(bool has_giant) const {
    const u32 own = has_giant ? 1 + one_giant : 1;
    const u32 arrivals = atomicAdd(launch_.counters, own) + own;
    if (arrivals % one_giant < tuning::giant_pieces(launch_.n)) return false;
    *launch_.counters = 0;
    if (arrivals > one_giant) __threadfence();
    return arrivals > one_giant;
  }

  /// A scan over the notes, which starts anew after each giant.
  KILN_FN void join() const {
    __shared__ typename Carry::State warp_totals[threads / 32];
    Note note{};
    if (threadIdx.x < tuning::giant_pieces(launch_.n)) {
      note = notes()[threadIdx.x];
      memset(notes() + threadIdx.x, 0, sizeof note);
    }
    const auto through = warp_inclusive_scan<Carry>(
        {note.is_giant && !note.ends ? note.total : Fold::identity(), {}, note.ends});
    if (lane_id() == 31) warp_totals[warp_id()] = through;
    const auto earlier_lanes = from_lane_below(through, 1);
    __syncthreads();
    if (!note.ends) return;
    auto before = Carry::identity();
    for (int warp = 0; warp < warp_id(); ++warp) before = Carry::combine(before, warp_totals[warp]);
    if (lane_id() > 0) before = Carry::combine(before, earlier_lanes);
    const Segment at{note.segment, row_.cuts()[note.segment]};
    row_.store_ends(at.segment, row_.ends(at, {{Fold::combine(before, note.total)}}, {}));
  }

  const Launch& launch_;
  const Row& row_;
};

/// `Launch::grain` threads make a team. The fold must commute.
template <class Given>
KILN_FN void segments_by_teams(const Launch& given, Given operands) {
  using Row = Segmented<Given>;
  using Fold = typename Row::Fold;
  __shared__ u32 long_ones[tuning::teams_threads];
  __shared__ u32 long_count;
  if (threadIdx.x == 0) long_count = 0;
  __syncthreads();
  const int block = int(blockIdx.x) - tuning::giant_pieces(given.n);
  const Launch launch = begin_row(given, operands);
  const Row row{operands};
  const auto& cuts = row.cuts();
  if (block < 0) return GiantPiece<Row>(launch, row).run();

  // The first round is the teams'. In each later one the block is a single team.
  int size = launch.grain;
  i64 segment = (i64(block) * blockDim.x + threadIdx.x) >> (__ffs(size) - 1);
  _Pragma("unroll 1")
  for (u32 round = 0;; ++round) {
    const Segment at{segment, cuts[lesser(segment, cuts.count)]};
    const i64 end = cuts[lesser(segment + 1, cuts.count)];
    const bool is_sound = 0 <= at.start && at.start <= end && end <= launch.n;
    cuts.require(is_sound);
    const bool is_own = segment < cuts.count && is_sound && !is_giant(launch, end - at.start);
    const bool is_long = size < blockDim.x && end - at.start > tuning::most_team_steps * size &&
                         (end - at.start) * cuts.count > tuning::least_long_means * launch.n;
    const bool leads = is_own && (threadIdx.x & (size - 1)) == 0;
    if (leads && is_long) long_ones[atomicAdd(&long_count, 1)] = u32(segment);
    const auto total = group_reduce<Fold, Row>(
        is_own && !is_long ? fold_strided(row, at, int(at.start), int(end), size)
                           : Fold::identity(),
        size);
    if (leads && !is_long) row.store_ends(segment, row.ends(at, {{total}}, {}));
    __syncthreads();
    if (round == long_count) return;
    segment = long_ones[round];
    size = blockDim.x;
  }
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
