// A row that scatters. A few large blocks each combine what they can in shared memory, and add that
// to the targets at their end. Each warp walks a range of its own, so sorted indices keep the warps
// on different bins.
#pragma once

#include "families/scatter/cuda/bins.cuh"
#include "families/scatter/cuda/groups.cuh"
#include "kernels/cuda/pack.cuh"
#include "kernels/cuda/totals.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

struct MakeWriters {
  GpuPlaces places;

  template <class A>
  KILN_FN auto operator()(const Target<A>& target) {
    return Holding(BinWriter<A>(target, places.take(binned(target))));
  }
  template <class Key, class A>
  KILN_FN auto operator()(const Groups<Key, A>& groups) {
    return GroupWriter<Key, A>(groups, places.take(sizeof(Key), sizeof(typename A::Value)),
                               places.elements());
  }
};

struct MakeSketchers {
  const Launch& launch;
  u32 taken = 0;

  template <class A>
  KILN_FN Ignoring operator()(const Target<A>& /*target*/) {
    return {};
  }
  template <class Key, class A>
  KILN_FN Sketcher<Key> operator()(const Groups<Key, A>& groups) {
    const u32 first = sketch_size * taken++;
    return {groups.table.salt, shared_at<u32>(0) + first,
            static_cast<u32*>(launch.scratch) + first};
  }
};

template <class Row>
constexpr int threads_of = tuning::scatter_threads(Row::Source::Own::size);

template <class Row>
struct Scattering : Writing<Row, MakeWriters> {
  KILN_FN Scattering(const Launch& launch, const Row& row)
      : Writing<Row, MakeWriters>(row, {GpuPlaces(launch.planned, gridDim.x, launch.grain)}) {}

  KILN_FN void after_element() const {
    this->each_writer([](auto& writer) { writer.drain(); });
  }
};

/// Shared memory is cleared while the launch before may still run. All threads call.
template <class Row, class Writing>
KILN_FN Launch begin_writing(const Launch& given, Writing& writing) {
  writing.each_writer([](auto& writer) { writer.open(); });
  __syncthreads();
  return begin_row(given, static_cast<Row&>(writing));
}

template <class Row>
KILN_FN void scatter(const Launch& given, const Row& row) {
  constexpr bool groups = has_table<typename Row::Source::Own>;
  Scattering<Row> writing(given, row);
  const Launch launch = begin_writing<Row>(given, writing);
  const auto total =
      fold_by_warps<groups ? tuning::group_packs : tuning::scatter_packs(Row::shape)>(launch,
                                                                                      writing);
  writing.each_writer([](auto& writer) { writer.let_go(); });
  __syncthreads();
  writing.each_writer([](auto& writer) { writer.close(); });
  finish_totals<threads_of<Row>>(launch, static_cast<const Row&>(writing), total, {gridDim.x});
}

template <class Row>
struct Rehearsed : Writing<Row, MakeSketchers> {
  KILN_FN Rehearsed(const Launch& launch, const Row& row)
      : Writing<Row, MakeSketchers>(row, {launch}) {}

  template <class Function>
  KILN_FN void each_output(Function /*f*/) const {}
};

/// Reads only what the keys depend on, and writes only the sketches.
template <class Row>
KILN_FN void sketch_keys(const Launch& given, const Row& row) {
  Rehearsed<Row> rehearsed(given, row);
  fold_by_warps<tuning::scatter_packs(Row::shape)>(begin_writing<Row>(given, rehearsed), rehearsed);
  __syncthreads();
  rehearsed.each_writer([](auto& sketcher) { sketcher.close(); });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
