// A row that scatters. Each thread takes a run of the chunks, and combines what it can in memory of
// its own. The folds go chunk by chunk, so their bits do not depend on the number of threads.
#pragma once

#include "families/scatter/cpu/writers.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

struct MakeWriters {
  CpuPlaces places;
  Worker worker;

  template <class A>
  KILN_FN BinWriter<A> operator()(const Target<A>& target) {
    return {target, places.take(binned(target)), worker};
  }
  template <class Key, class A>
  KILN_FN GroupWriter<Key, A> operator()(const Groups<Key, A>& groups) {
    return {groups, places.take_groups(), worker};
  }
};

struct MakePlainWriters {
  template <class A>
  KILN_FN PlainWriter<A> operator()(const Target<A>& target) {
    return {target};
  }
};

struct MakeSketchers {
  u32* next;
  bool is_alone;

  template <class A>
  KILN_FN Ignoring operator()(const Target<A>& /*target*/) {
    return {};
  }
  template <class Key, class A>
  KILN_FN Sketcher<Key> operator()(const Groups<Key, A>& groups) {
    return {groups.table.salt, (next += sketch_size) - sketch_size, is_alone};
  }
};

/// Unlike `each_element`, it promises no independence: two elements may meet in a target.
template <class Row>
KILN_FN typename Row::State walk_writing(const Row& row, i64 begin, i64 end) {
  using Fold = typename Row::Fold;
  constexpr int group = tuning::cpu_lanes;
  auto total = Fold::identity();
  const auto take = [&](i64 i, typename Row::State& sum) KILN_INLINE {
    const auto element = row.element(i, row.inputs(i));
    store_one(row, i, element.values);
    sum = Fold::combine(sum, element.term);
  };
  for (; begin + group <= end; begin += group) {
    row.each_input([&](auto* data, auto) KILN_INLINE { prefetch_elements<group>(data + begin); });
    auto part = Fold::identity();
    _Pragma("GCC unroll 4")
    for (int k = 0; k < group; ++k) take(begin + k, part);
    total = Fold::combine(total, part);
  }
  _Pragma("GCC unroll 1")
  for (; begin < end; ++begin) take(begin, total);
  return total;
}

template <class Row>
inline void sketch_keys(const Launch& launch, const Row& row) {
  parallel_for(launch.threads, launch.threads, [&](i64 part) {
    const Writing<Row, MakeSketchers> rehearsed(
        row, {static_cast<u32*>(launch.scratch), launch.threads == 1});
    const i64 end = launch.n * (part + 1) / launch.threads;
    for (i64 i = launch.n * part / launch.threads; i < end; ++i)
      rehearsed.element(i, rehearsed.inputs(i));
  });
}

/// The chunks of one among so many workers.
template <class Writing>
KILN_FN void write_chunks(const Launch& launch, const Writing& writing, i64 number, i64 workers) {
  const i64 size = tuning::cpu_chunk(launch.n);
  const i64 chunks = divide_up(launch.n, size);
  for (i64 chunk = chunks * number / workers; chunk < chunks * (number + 1) / workers; ++chunk) {
    const auto total = walk_writing(writing, chunk * size, lesser(launch.n, (chunk + 1) * size));
    if constexpr (Writing::folds)
      static_cast<typename Writing::State*>(launch.scratch)[chunk] = total;
  }
  writing.each_writer([](auto& writer) KILN_INLINE { writer.let_go(); });
}

template <class Row>
inline void scatter_through_scratch(const Launch& launch, const Row& row) {
  const int workers = lesser(launch.threads, launch.grain);
  const auto in_parallel = [&](auto work) {
    parallel_for(launch.threads, workers, [&](i64 number) {
      const Worker worker{number, workers, static_cast<char*>(launch.scratch)};
      work(Writing<Row, MakeWriters>(row,
                                     {{launch.planned, launch.grain, Row::shape.state}, worker}),
           number);
    });
  };
  in_parallel(
      [](const auto& writing, i64) { writing.each_writer([](auto& writer) { writer.open(); }); });
  in_parallel([&](const auto& writing, i64 number)
                  KILN_INLINE { write_chunks(launch, writing, number, workers); });
  in_parallel(
      [](const auto& writing, i64) { writing.each_writer([](auto& writer) { writer.close(); }); });
}

/// `Launch::grain` is the most threads that the scratch has room for. If it is 0, one thread writes
/// straight to the targets.
template <class Row>
inline void scatter(const Launch& launch, Row row) {
  row.resolve();
  if (launch.stage == rehearsal_stage) return sketch_keys(launch, row);
  if (launch.grain > 0) scatter_through_scratch(launch, row);
  else if constexpr (!has_table<typename Row::Source::Own>)
    write_chunks(launch, Writing<Row, MakePlainWriters>(row, {}), 0, 1);
  if constexpr (Row::folds)
    finish_chunks(launch, row, divide_up(launch.n, tuning::cpu_chunk(launch.n)));
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
