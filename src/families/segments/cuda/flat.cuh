// Segments of any lengths, with the work split by elements. It is a scan that starts anew after
// each segment's last element, its tail.
//
// Each warp holds a stretch of the tile in shared memory, and each lane walks a run of it twice:
// for what it hands on, and after the look-back for its outputs, which take the place of the
// inputs. A tile writes only after all earlier ones have read, so an output may be one of the
// inputs.
#pragma once

#include "families/segments/row.hpp"
#include "kernels/cuda/look_back.cuh"
#include "kernels/cuda/pack.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Row>
class SegmentStretch {
  using E = typename Row::Source;
  using In = typename Row::In;
  using Fold = typename Row::Fold;
  using State = typename Row::State;
  static constexpr tuning::SegmentTiling tiling{Row::shape};
  static constexpr int width = tiling.width;
  static constexpr int most = tiling.packs * width;
  /// A bit for each element of a lane's run.
  using Mask = Choose<(most >= 32), u64, u32>;
  using Cell = Bytes<tiling.cell>;
  using Cells = Pack<Cell, width>;

  struct Outputs {
    [[no_unique_address]] typename Row::Out values;
    [[no_unique_address]] typename Row::Ends ends;
  };
  static_assert(sizeof(In) <= sizeof(Cell) && sizeof(Outputs) <= sizeof(Cell));

 public:
  struct Shared {
    Cells cells[32 * tiling.packs];
    u32 marks[most + 2];  ///< A bit for each tail.
  };

  KILN_FN SegmentStretch(const Launch& launch, const Row& row, Shared& shared, i64 number)
      : launch_(launch),
        row_(row),
        shared_(shared),
        start_(number * 32 * run()),
        count_(within(launch.n, 32 * run())) {
    start_copies();
    for (int k = lane_id(); k < most + 2; k += 32) shared.marks[k] = 0;
    __syncwarp();
    const auto span = row.covered(launch.n);
    inside_ = bits_below(span.end) & ~bits_below(span.begin);
    if constexpr (!Row::has_runs) mark_cuts(number);
    await_copies();
    if constexpr (Row::has_runs) compare_keys();
    else tails_ = marks_of_lane();
  }

  KILN_FN int tails() const { return op::bitwise_count(tails_); }
  /// Where the segment after this lane's last tail starts.
  KILN_FN i64 after_tails() const {
    return own_start() + 8 * sizeof(Mask) - op::leading_zeros(tails_);
  }

  /// That of this lane's first element.
  KILN_FN Segment locate() const {
    const i64 segment = row_.cuts().holding(lesser(own_start(), launch_.n), first_, last_);
    return {segment, row_.cuts()[segment]};
  }

  /// Folds this lane's run into `total`, and gives what follows its last tail.
  template <bool Writes>
  KILN_FN State walk(State total, Segment at) const {
    if (Writes && !Row::has_values && tails_ == 0) return total;
    Mask tails = tails_;
    Mask inside = inside_;
    _Pragma("unroll 1")
    for (int p = 0; p < launch_.grain; ++p, tails >>= width, inside >>= width) {
      Cells pack = shared_.cells[lane_id() * launch_.grain + p];
      KILN_UNROLL
      for (int k = 0; k < width; ++k) {
        const i64 i = own_start() + p * width + k;
        const In in = recast<In>(pack.lanes[k]);
        Outputs outputs{};
        if (inside >> k & 1) {
          total = Fold::combine(total, row_.terms(Phase<0>{}, i, at, {}, in));
          if constexpr (Writes && Row::has_values)
            outputs.values = row_.values(i, at, {{total}}, in);
        }
        if (tails >> k & 1) {
          if constexpr (Writes && Row::has_ends) outputs.ends = row_.ends(at, {{total}}, in);
          total = Fold::identity();
          if constexpr (E::locates) at = {segment_after(at.segment, i + 1), i + 1};
        }
        pack.lanes[k] = recast<Cell>(outputs);
      }
      if constexpr (Writes) shared_.cells[lane_id() * launch_.grain + p] = pack;
    }
    return total;
  }

  /// All lanes call. `first_run` is the number of the stretch's first.
  KILN_FN void write(i64 first_run) const {
    __syncwarp();
    if constexpr (Row::has_values) write_values();
    if constexpr (Row::has_ends && Row::has_runs) write_runs(first_run);
    else if constexpr (Row::has_ends) write_segments();
  }

 private:
  KILN_FN int run() const { return launch_.grain * width; }
  KILN_FN i64 own_start() const { return start_ + lane_id() * run(); }
  KILN_FN int within(i64 i, int size, i64 from) const {
    return int(op::clip(i - from, i64(0), i64(size)));
  }
  KILN_FN int within(i64 i, int size) const { return within(i, size, start_); }
  KILN_FN Mask bits_below(i64 i) const { return (Mask(1) << within(i, run(), own_start())) - 1; }
  KILN_FN Cell& cell(int offset) const { return shared_.cells->lanes[offset]; }

  KILN_FN void start_copies() const {
    int copied = 0;
    if constexpr (In::size == 1 && sizeof(In) == sizeof(Cell)) {
      const auto* from = reinterpret_cast<const Cells*>(get<0>(row_.operands) + start_);
      copied = launch_.aligned ? count_ / width * width : 0;
      _Pragma("unroll 3")
      for (int p = lane_id(); p < copied / width; p += 32)
        copy_to_shared(shared_.cells + p, from + p);
    }
    row_.each_input([&](auto* data, auto member) {
      _Pragma("unroll 6")
      for (int k = copied + lane_id(); k < count_; k += 32)
        copy_to_shared(&(reinterpret_cast<In&>(cell(k)).*member), data + start_ + k);
    });
  }

  KILN_FN void mark_cuts(i64 number) {
    const auto& cuts = row_.cuts();
    if constexpr (is_same<typename E::Own, Tuple<Offsets>>) {
      first_ = static_cast<const i64*>(launch_.scratch)[number];
      last_ = static_cast<const i64*>(launch_.scratch)[number + 1];
    } else {
      first_ = first_segment(cuts, start_, launch_.n);
      last_ = first_segment(cuts, start_ + 32 * run(), launch_.n);
    }
    each_segment([&](i64, i64 from, i64 to) {
      cuts.require(from <= to);
      const u64 tail = to - 1 - start_;
      if (from < to && tail < count_) atomicOr(shared_.marks + u32(tail) / 32, 1U << tail % 32);
    });
  }

  /// Calls f(segment, from, to) for those that end in the stretch, with several loads in flight.
  template <class F>
  KILN_FN void each_segment(F f) const {
    constexpr int batch = 4;
    _Pragma("unroll 1")
    for (i64 first = first_ + lane_id(); first < last_; first += 32 * batch) {
      i64 from[batch];
      i64 to[batch];
      KILN_UNROLL
      for (int k = 0; k < batch; ++k) {
        const i64 segment = lesser(first + 32 * k, last_ - 1);
        from[k] = row_.cuts()[segment];
        to[k] = row_.cuts()[segment + 1];
      }
      KILN_UNROLL
      for (int k = 0; k < batch; ++k) {
        if (first + 32 * k < last_) f(first + 32 * k, from[k], to[k]);
      }
    }
  }

  KILN_FN Mask marks_of_lane() const {
    const int bit = lane_id() * run();
    const u32* words = shared_.marks + bit / 32;
    const u64 both = u64(__funnelshift_r(words[1], words[2], bit)) << 32 |
                     __funnelshift_r(words[0], words[1], bit);
    return Mask(both) & ((Mask(1) << run()) - 1);
  }

  /// From the back, since each key meets the next. The launch's last element is a tail.
  KILN_FN void compare_keys() {
    const auto key_in = [](const Cell& held) {
      const In in = recast<In>(held);
      return get<E::key>(in);
    };
    const i64 after = own_start() + run();
    auto next = lane_id() == 31 && after < launch_.n ? get<E::key>(row_.operands)[after]
                                                     : key_in(cell((lane_id() + 1) % 32 * run()));
    _Pragma("unroll 1")
    for (int p = launch_.grain - 1; p >= 0; --p) {
      const Cells pack = shared_.cells[lane_id() * launch_.grain + p];
      KILN_UNROLL
      for (int k = width - 1; k >= 0; --k) {
        tails_ = tails_ << 1 | Mask(key_in(pack.lanes[k]) != next);
        next = key_in(pack.lanes[k]);
      }
    }
    tails_ = (tails_ | ~bits_below(launch_.n - 1)) & inside_;
    if constexpr (Row::has_ends) {
      const int bit = lane_id() * run();
      u32* words = shared_.marks + bit / 32;
      const u64 shifted = u64(tails_) << bit % 32;
      atomicOr(words, u32(shifted));
      atomicOr(words + 1, u32(shifted >> 32));
      if constexpr (most > 32) atomicOr(words + 2, u32(tails_ >> 32 >> (32 - bit % 32)));
    }
  }

  KILN_FN i64 segment_after(i64 segment, [[maybe_unused]] i64 i) const {
    if constexpr (!Row::has_runs) {
      if (segment + 1 < last_ && row_.cuts()[segment + 2] <= i)
        return row_.cuts().holding(i, segment + 2, last_);
    }
    return segment + 1;
  }

  KILN_FN void write_values() const {
    _Pragma("unroll 3")
    for (int at = lane_id() * width; at < count_; at += 32 * width) {
      const Cells pack = shared_.cells[at / width];
      typename Row::Out out[width];
      KILN_UNROLL
      for (int k = 0; k < width; ++k) out[k] = recast<Outputs>(pack.lanes[k]).values;
      if (launch_.aligned && at + width <= count_)
        Packs<Row, width, true>::store(row_, start_ + at, launch_.n, out);
      else Packs<Row, width, false>::store(row_, start_ + at, launch_.n, out);
    }
  }

  KILN_FN void write_runs(i64 number) const {
    _Pragma("unroll 3")
    for (int step = 0; step < run(); ++step) {
      const u32 marks = shared_.marks[step];
      if (marks >> lane_id() & 1)
        row_.store_ends(number + __popc(marks & lanes_below()),
                        recast<Outputs>(cell(32 * step + lane_id())).ends);
      number += __popc(marks);
    }
  }

  KILN_FN void write_segments() const {
    each_segment([&](i64 segment, i64 from, i64 to) {
      const u64 tail = to - 1 - start_;
      row_.store_ends(segment, from < to && tail < count_
                                   ? recast<Outputs>(cell(int(tail))).ends
                                   : row_.ends({segment, from}, {{Fold::identity()}}, {}));
    });
  }

  const Launch& launch_;
  const Row& row_;
  Shared& shared_;
  i64 start_;
  int count_;
  Mask inside_ = 0;
  Mask tails_ = 0;
  i64 first_ = 0;  ///< Of the segments that end in the stretch.
  i64 last_ = 0;
};

/// Takes what each lane hands on; gives what all earlier lanes of the launch do. All threads call.
template <class Carry, class Chain>
KILN_FN typename Carry::State carry_before(const Chain& chain, const typename Carry::State& own) {
  const auto through = warp_inclusive_scan<Carry>(own);
  const auto before = chain.template prefix<tuning::segments_threads>(from_lane(through, 31));
  const auto earlier_lanes = from_lane_below(through, 1);
  return lane_id() > 0 ? Carry::combine(before, earlier_lanes) : before;
}

template <class Given>
KILN_FN void segments(const Launch& given, Given operands) {
  using Row = Segmented<Given>;
  using Fold = typename Row::Fold;
  constexpr int warps = tuning::segments_threads / 32;
  /// A run's number and start must be known before its terms, which takes a look-back of its own.
  constexpr bool locates_runs = Row::has_runs && Row::Source::locates;
  constexpr bool counts = locates_runs || (Row::has_runs && Row::has_ends);
  using Count = Choose<counts, i64, u32>;
  using Carry = Carrying<Fold, Count, locates_runs>;

  __shared__ typename SegmentStretch<Row>::Shared shared[warps];
  const Launch launch = begin_row(given, operands);
  const Row row{operands};
  LookBack<Carry, 1 + locates_runs> chain(launch);
  const SegmentStretch<Row> stretch(launch, row, shared[warp_id()],
                                    chain.tile() * warps + warp_id());
  const Count tails = stretch.tails();

  Segment at{};
  if constexpr (locates_runs) {
    const auto before =
        carry_before<Carry>(chain, {Fold::identity(), tails, stretch.after_tails()});
    at = {before.ends, before.start};
    chain.next_round();
  } else if constexpr (Row::Source::locates) {
    at = stretch.locate();
  }
  const auto before =
      carry_before<Carry>(chain, {stretch.template walk<false>(Fold::identity(), at), tails, {}});
  stretch.template walk<true>(before.total, at);
  stretch.write(from_lane(before.ends, 0));
  if (chain.is_last() && threadIdx.x == tuning::segments_threads - 1)
    row.store_count(before.ends + tails);
}

/// A pass before that one: a thread finds the first segment of each stretch, and of the one after.
template <class Row>
KILN_FN void find_first_segments(const Launch& launch, const Row& row) {
  constexpr tuning::SegmentTiling tiling{Row::shape};
  await_earlier_work();
  const i64 size = 32 * launch.grain * tiling.width;
  const i64 number = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  static_cast<i64*>(launch.scratch)[number] =
      first_segment(row.template own<0>(), number * size, launch.n);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
