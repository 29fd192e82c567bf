// One warp's stretch of a row with segments of any lengths. It waits in shared memory, a cell for
// each element, and each lane walks a run of it. A walk is a segmented scan (Blelloch 1990): it
// starts anew after each segment's last element, its tail; what it finds takes the place of the
// inputs in the cells.
//
// A `Whole` stretch has the full length, and all its elements belong to segments.
#pragma once

#include "families/segments/row.hpp"
#include "kernels/cuda/pack.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Row>
class SegmentStretch {
  using E = typename Row::Source;
  using In = typename Row::In;
  using Fold = typename Row::Fold;
  using State = typename Row::State;
  static constexpr tuning::SegmentTiling tiling{Row::shape, Row::has_runs};
  static constexpr int width = tiling.width;
  static constexpr int most = tiling.packs * width;
  static constexpr bool looks_back = Row::has_runs || Row::has_values;
  /// A bit for each element of a lane's run.
  using Mask = Choose<(most >= 32), u64, u32>;
  using Unit = Unsigned<tiling.unit>;
  using Units = Pack<Unit, width>;

 public:
  struct Cell {
    Unit units[tiling.planes];
  };

 private:
  struct Cells {
    Cell lanes[width];
  };

  struct Shared {
    Units planes[tiling.planes][32 * tiling.packs];
    u32 marks[most + 2];  ///< A bit for each tail.
  };
  static_assert(sizeof(Shared) <= tiling.warp_bytes());

 public:
  KILN_FN SegmentStretch(const Launch& launch, const Row& row, i64 number)
      : launch_(launch),
        row_(row),
        shared_(
            *reinterpret_cast<Shared*>(&dynamic_shared<u8>() + warp_id() * tiling.warp_bytes())),
        start_(number * 32 * run()),
        count_(within(launch.n, start_, 32 * run())) {
    start_copies();
    const i64 ahead = start_ + tuning::segments_bytes_ahead / greater(Row::shape.loaded, 1);
    if (looks_back && ahead + count_ <= launch.n) {
      row.each_input([&](auto* data, auto) {
        for (int k = lane_id() * (64 / sizeof *data); k < count_; k += 32 * (64 / sizeof *data))
          prefetch(data + ahead + k);
      });
    }
  }

  /// Waits for the copies. The stretch takes the segments [first, last); runs need neither. All
  /// lanes call.
  KILN_FN void find_tails(i64 first, i64 last) {
    const auto span = row_.covered(launch_.n);
    is_whole_ = count_ == 32 * most && span.begin <= start_ && start_ + count_ <= span.end;
    if (!is_whole_) inside_ = bits_below(span.end) & ~bits_below(span.begin);
    if constexpr (Row::has_runs) {
      compare_keys();
    } else {
      first_ = first;
      last_ = last;
      mark_cuts();
    }
  }

  KILN_FN i64 start() const { return start_; }
  KILN_FN i64 end() const { return start_ + 32 * run(); }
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
  KILN_FN State walk(const State& total, Segment at) const {
    return is_whole_ ? walk_run<true, Writes>(total, at) : walk_run<false, Writes>(total, at);
  }

  /// After a walk from the identity: only the lane's first tail lacks what came before.
  KILN_FN void prepend(const State& before) const {
    if (!Row::folds || tails_ == 0) return;
    const int tail = lane_id() * run() + int(op::trailing_zeros(tails_));
    Cell held = cell(tail);
    put<tiling.state_at>(held, Fold::combine(before, state_in(held)));
    KILN_UNROLL
    for (int h = tiling.state_at / tiling.unit; h < tiling.planes; ++h)
      plane(h)[tail] = held.units[h];
  }

  template <class F>
  KILN_FN void each_own_tail(F f) const {
    for (Mask left = tails_; left != 0; left &= left - 1)
      f(cell(lane_id() * run() + int(op::trailing_zeros(left))));
  }

  static KILN_FN State state_in([[maybe_unused]] const Cell& held) {
    State state{};
    if constexpr (Row::folds) take<tiling.state_at>(held, state);
    return state;
  }

  /// From the cell of the run's tail, which has its key.
  static KILN_FN void store_run(const Row& row, i64 number, const Cell& tail, const State& total) {
    In in{};
    take<tiling.key_at>(tail, get<E::key>(in));
    row.store_ends(number, row.ends({number, 0}, {{total}}, in));
  }

  // All lanes call these three, after a `__syncwarp`.

  KILN_FN void write_values() const {
    const auto write = [&](auto packs, int at) {
      const Cells pack = load_cells(at / width);
      typename Row::Out out[width];
      KILN_UNROLL
      for (int k = 0; k < width; ++k) out[k] = recast<typename Row::Out>(pack.lanes[k]);
      packs.store(row_, start_ + at, launch_.n, out);
    };
    if (is_whole_ && launch_.aligned) {
      KILN_UNROLL
      for (int p = 0; p < tiling.packs; ++p)
        write(Packs<Row, width, true>{}, (32 * p + lane_id()) * width);
    } else {
      _Pragma("unroll 1")
      for (int at = lane_id() * width; at < count_; at += 32 * width)
        write(Packs<Row, width, false>{}, at);
    }
  }

  /// `first` is the number of the run in which the stretch starts. Few tails are written by their
  /// own lanes, after `own_first`; many in whole lines.
  KILN_FN void write_runs(i64 first, i64 own_first) const {
    const auto write = [&](i64 number, const Cell& held) {
      store_run(row_, number, held, state_in(held));
    };
    if (__all_sync(all_lanes, tails() <= tuning::few_tails))
      return each_own_tail([&](const Cell& held) { write(own_first++, held); });
    publish_tails();
    u32 written = 0;
    _Pragma("unroll 4")
    for (int step = 0; step < run(); ++step) {
      const u32 marks = shared_.marks[step];
      if (marks >> lane_id() & 1)
        write(first + (written + __popc(marks & lanes_below())), cell(32 * step + lane_id()));
      written += __popc(marks);
    }
  }

  /// If there is a `head`, it gets the total of a segment that began before the stretch.
  KILN_FN void write_segments(State* head) const {
    each_segment([&](i64 segment, i64 from, i64 to) {
      const u64 tail = to - 1 - start_;
      const State total = from < to && tail < count_ ? state_in(cell(int(tail))) : Fold::identity();
      if (head != nullptr && segment == first_ && from < start_) *head = total;
      else row_.store_ends(segment, row_.ends({segment, from}, {{total}}, {}));
    });
  }

 private:
  KILN_FN int run() const { return launch_.grain * width; }
  KILN_FN i64 own_start() const { return start_ + lane_id() * run(); }
  static KILN_FN int within(i64 i, i64 from, int size) {
    return int(op::clip(i - from, i64(0), i64(size)));
  }
  KILN_FN Mask bits_below(i64 i) const { return (Mask(1) << within(i, own_start(), run())) - 1; }
  KILN_FN Unit* plane(int h) const { return reinterpret_cast<Unit*>(shared_.planes[h]); }

  KILN_FN Cell cell(int offset) const {
    Cell held;
    KILN_UNROLL
    for (int h = 0; h < tiling.planes; ++h) held.units[h] = plane(h)[offset];
    return held;
  }

  KILN_FN Cells load_cells(int pack) const {
    Cells cells;
    KILN_UNROLL
    for (int h = 0; h < tiling.planes; ++h) {
      const Units units = shared_.planes[h][pack];
      KILN_UNROLL
      for (int k = 0; k < width; ++k) cells.lanes[k].units[h] = units.lanes[k];
    }
    return cells;
  }

  /// Only the planes that a walk changes.
  KILN_FN void store_cells(int pack, const Cells& cells) const {
    constexpr int written = Row::has_ends ? tiling.state_at + Row::shape.state : tiling.key_at;
    KILN_UNROLL
    for (int h = 0; h < divide_up(written, tiling.unit); ++h) {
      if (h == 0 && keeps_key()) continue;
      Units units;
      KILN_UNROLL
      for (int k = 0; k < width; ++k) units.lanes[k] = cells.lanes[k].units[h];
      shared_.planes[h][pack] = units;
    }
  }
  static KILN_SHARED_FN bool keeps_key() {
    if constexpr (Row::has_runs)
      return E::key == 0 && !Row::has_values && tiling.state_at == tiling.unit;
    return false;
  }

  template <int At, class T>
  static KILN_FN void put(Cell& held, const T& part) {
    memcpy(reinterpret_cast<u8*>(&held) + At, &part, sizeof part);
  }
  template <int At, class T>
  static KILN_FN void take(const Cell& held, T& part) {
    memcpy(&part, reinterpret_cast<const u8*>(&held) + At, sizeof part);
  }

  /// Calls f(p) for each pack of a lane.
  template <bool Whole, class F>
  KILN_FN void each_pack(F f) const {
    constexpr int unrolled = Whole ? tiling.packs : 1;
#pragma unroll unrolled
    for (int p = 0; p < (Whole ? tiling.packs : launch_.grain); ++p) f(p);
  }
  template <bool Whole>
  KILN_FN int own_pack(int p) const {
    return lane_id() * (Whole ? tiling.packs : launch_.grain) + p;
  }

  KILN_FN void start_copies() const {
    row_.each_input([&]<class T>(const T* data, auto member) {
      In probe{};
      const int at = int(reinterpret_cast<u8*>(&(probe.*member)) - reinterpret_cast<u8*>(&probe));
      const T* from = data + start_;
      if (sizeof(T) == sizeof(Unit) && count_ == 32 * most && launch_.aligned) {
        each_pack<true>([&](int p) {
          copy_to_shared(shared_.planes[at / tiling.unit] + lane_id() + 32 * p,
                         reinterpret_cast<const Units*>(from) + lane_id() + 32 * p);
        });
      } else {
        _Pragma("unroll 4")
        for (int k = lane_id(); k < count_; k += 32)
          copy_to_shared(
              reinterpret_cast<T*>(plane(at / tiling.unit) + k) + at % tiling.unit / sizeof(T),
              from + k);
      }
    });
  }

  KILN_FN void clear_marks() const {
    for (int k = lane_id(); k < most + 2; k += 32) shared_.marks[k] = 0;
    __syncwarp();
  }

  KILN_FN void mark_cuts() {
    clear_marks();
    each_segment([&](i64, i64 from, i64 to) {
      row_.cuts().require(from <= to);
      const u64 tail = to - 1 - start_;
      if (from < to && tail < count_) atomicOr(shared_.marks + u32(tail) / 32, 1U << tail % 32);
    });
    await_copies();
    const int bit = lane_id() * run();
    const u32* words = shared_.marks + bit / 32;
    const u64 both = u64(__funnelshift_r(words[1], words[2], bit)) << 32 |
                     __funnelshift_r(words[0], words[1], bit);
    tails_ = Mask(both) & ((Mask(1) << run()) - 1);
  }

  KILN_FN void publish_tails() const {
    clear_marks();
    const int bit = lane_id() * run();
    u32* words = shared_.marks + bit / 32;
    const u64 shifted = u64(tails_) << bit % 32;
    atomicOr(words, u32(shifted));
    atomicOr(words + 1, u32(shifted >> 32));
    if constexpr (most > 32) atomicOr(words + 2, u32(tails_ >> 32 >> (32 - bit % 32)));
    __syncwarp();
  }

  /// Calls f(segment, from, to) for those that end in the stretch, with several loads in flight.
  template <class F>
  KILN_FN void each_segment(F f) const {
    constexpr int batch = 4;
    _Pragma("unroll 1")
    for (i64 first = first_ + lane_id(); first < last_; first += 32 * batch) {
      const int left = int(lesser(last_ - first, i64(32 * batch)));
      i64 from[batch] = {};
      i64 to[batch] = {};
      row_.cuts().visit([&](auto cuts) {
        KILN_UNROLL
        for (int k = 0; k < batch; ++k) {
          if (32 * k < left) from[k] = cuts[first + 32 * k], to[k] = cuts[first + 32 * k + 1];
        }
      });
      KILN_UNROLL
      for (int k = 0; k < batch; ++k) {
        if (32 * k < left) f(first + 32 * k, from[k], to[k]);
      }
    }
  }

  /// The launch's last element is a tail.
  KILN_FN void compare_keys() {
    const auto key_in = [](const Cell& held) { return Row::key_of(recast<In>(held)); };
    const bool looks_ahead = lane_id() == 31 && end() < launch_.n;
    decltype(key_in(Cell())) after{};
    if (looks_ahead) after = row_.keys()[end()];
    await_copies();
    if (lane_id() < 31) after = key_in(cell((lane_id() + 1) * run()));
    const auto compare = [&]<bool Whole>() {
      auto next = after;
      each_pack<Whole>([&](int from_back) {
        const int p = (Whole ? tiling.packs : launch_.grain) - 1 - from_back;
        const Cells pack = load_cells(own_pack<Whole>(p));
        KILN_UNROLL
        for (int k = width - 1; k >= 0; --k) {
          if (key_in(pack.lanes[k]) != next) tails_ |= Mask(1) << (p * width + k);
          next = key_in(pack.lanes[k]);
        }
      });
    };
    if (is_whole_) compare.template operator()<true>();
    else compare.template operator()<false>();
    if (end() >= launch_.n) tails_ = (tails_ | ~bits_below(launch_.n - 1)) & bits_below(launch_.n);
    __syncwarp();
  }

  template <bool Whole, bool Writes>
  KILN_FN State walk_run(State total, Segment at) const {
    each_pack<Whole>([&](int p) {
      Cells pack = load_cells(own_pack<Whole>(p));
      KILN_UNROLL
      for (int k = 0; k < width; ++k) {
        const int offset = p * width + k;
        const i64 i = own_start() + offset;
        const In in = recast<In>(pack.lanes[k]);
        if (Whole || inside_ >> offset & 1) {
          [[maybe_unused]] const State before = total;
          total = Fold::combine(total, row_.terms(Phase<0>{}, i, at, {}, in));
          if constexpr (Writes && Row::has_values)
            put<0>(pack.lanes[k], row_.scanned(i, at, total, before, in));
        }
        if constexpr (Row::has_ends && Row::has_runs)
          put<tiling.key_at>(pack.lanes[k], get<E::key>(in));
        if constexpr (Row::has_ends && Row::folds) put<tiling.state_at>(pack.lanes[k], total);
        if (tails_ >> offset & 1) {
          total = Fold::identity();
          if constexpr (E::locates) at = {segment_after(at.segment, i + 1), i + 1};
        }
      }
      if constexpr (Writes) store_cells(own_pack<Whole>(p), pack);
    });
    return total;
  }

  KILN_FN i64 segment_after(i64 segment, [[maybe_unused]] i64 i) const {
    if constexpr (!Row::has_runs) {
      if (segment + 1 < last_ && row_.cuts()[segment + 2] <= i)
        return row_.cuts().holding(i, segment + 2, last_);
    }
    return segment + 1;
  }

  const Launch& launch_;
  const Row& row_;
  Shared& shared_;
  i64 start_;
  int count_;
  bool is_whole_ = false;
  Mask inside_ = 0;
  Mask tails_ = 0;
  i64 first_ = 0;
  i64 last_ = 0;
};

/// Takes what the lanes up to this one hand on; gives what all earlier lanes of the launch do. All
/// threads call.
template <class Carry, class Chain>
KILN_FN typename Carry::State carry_before(const Chain& chain,
                                           const typename Carry::State& through) {
  const auto before = chain.template prefix<tuning::segments_threads>(from_lane(through, 31));
  const auto earlier_lanes = from_lane_below(through, 1);
  return lane_id() > 0 ? Carry::combine(before, earlier_lanes) : before;
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
