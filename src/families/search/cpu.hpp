// A map that searches a sorted vector. Many searches first make a directory of it: where the keys
// of each of some equal ranges of values start. Each then bisects only one range's keys.
#pragma once

#include "families/map/cpu.hpp"
#include "families/search/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// What a search does. A block of them first asks for the lines that it will need, one step at a
/// time, so that their cache misses overlap.
enum class SearchStep : u8 { ask_for_start, ask_for_keys, answer };

struct Directory {
  u32 fault = 0;
  SearchStep step = SearchStep::answer;
  const u32* starts = nullptr;
  f64 least = 0;
  f64 scale = 0;
  f64 last = 0;

  /// It never falls as the key rises. A NaN is in the last.
  KILN_FN i64 range_of(f64 key) const {
    const f64 place = (key - least) * scale;
    return i64(place < last ? greater(place, 0.0) : last);
  }
};

/// The host packs it as a `Gathered`, so it finds its directory through the flag that it raises.
template <class T>
struct Staged : Gathered<T> {
  /// `starts` has room for one more than the ranges, of which there may be none.
  void stage(Directory& directory, u32* starts, int ranges) {
    this->fault = &directory.fault;
    if (ranges == 0) return;
    directory.least = key(0);
    directory.scale = ranges / (key(this->size - 1) - key(0));
    directory.last = ranges - 1;
    if (!(directory.scale > 0 && directory.scale < op::highest<f64>())) return;
    __builtin_memset(starts, 0, (ranges + 1) * sizeof(u32));
    for (u64 k = 0; k < this->size; ++k) starts[directory.range_of(key(k)) + 1] = u32(k + 1);
    for (int r = 0; r < ranges; ++r) starts[r + 1] = greater(starts[r], starts[r + 1]);
    directory.starts = starts;
  }

  KILN_FN i64 place_of(T wanted, Side side) const {
    const auto& directory = *reinterpret_cast<const Directory*>(const_cast<u32*>(this->fault));
    if (!directory.starts) return Gathered<T>::place_of(wanted, side);
    const u32* start = directory.starts + directory.range_of(f64(wanted));
    if (directory.step == SearchStep::ask_for_start) return prefetch(start), 0;
    // Most ranges are so short. With no branch to mispredict, the loads of many searches overlap.
    constexpr u32 few = 4;
    const u64 first = lesser(u64(start[0]), this->size - few);
    if (directory.step == SearchStep::ask_for_keys)
      return prefetch(this->data + first), prefetch(this->data + first + few - 1), 0;
    const u64 count = start[1] - first;
    if (__builtin_expect(count <= few, 1)) {
      i64 place = i64(first);
      KILN_UNROLL
      for (u32 k = 0; k < few; ++k) place += precedes(T(this->data[first + k]), wanted, side);
      return place;
    }
    return i64(first) + Gathered<T>{this->data + first, count, nullptr}.place_of(wanted, side);
  }

 private:
  KILN_FN f64 key(u64 k) const { return f64(T(this->data[k])); }
};

template <class... X>
KILN_FN void divert_faults(Members<X...>& operands, volatile u32* flag) {
  const auto divert = [&](auto& operand) {
    if constexpr (requires { operand.fault; }) operand.fault = flag;
  };
  (divert(get<X::index>(operands)), ...);
}

/// Runs the row for what its searches ask of the cache. Its results and its faults are dropped.
template <class Row>
inline void ask_for_lines(Row row, Directory directory, SearchStep step, i64 begin, i64 end) {
  directory.step = step;
  divert_faults(row.operands, &directory.fault);
  for (i64 i = begin; i < end; ++i) row.element(i);
}

/// `Launch::grain` is the number of ranges.
template <class Row>
inline void search(const Launch& launch, Row row) {
  auto& sorted = get<Row::shared_at + Row::Source::staged>(row.operands);
  volatile u32* fault = sorted.fault;
  Directory directory;
  sorted.stage(directory, static_cast<u32*>(launch.scratch), launch.grain);
  const bool asks =
      directory.starts && sorted.size * sizeof *sorted.data > tuning::cpu_most_cached_key_bytes;
  row.resolve();
  run_ranges(launch, row, [&](i64 begin, i64 end) {
    for (const i64 block = asks ? tuning::cpu_block : end - begin; begin < end; begin += block) {
      const i64 stop = lesser(begin + block, end);
      for (int step = 0; asks && step < int(SearchStep::answer); ++step)
        ask_for_lines(row, directory, SearchStep(step), begin, stop);
      map_range(row, begin, stop, launch.streaming && !asks);
    }
  });
  if (directory.fault != 0) *fault = 1;
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
