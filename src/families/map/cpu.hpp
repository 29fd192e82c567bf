// Map and map-reduce. The input is cut into chunks by its length alone, and each chunk is reduced
// in a fixed number of lanes, so a result has the same bits at any thread count.
#pragma once

#include "kernels/cpu/pack.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Row>
KILN_FN void add_block(Accumulator<Row> (&lanes)[tuning::cpu_lanes], const typename Row::Out* out,
                       int count) {
  int k = 0;
  for (; k + tuning::cpu_lanes <= count; k += tuning::cpu_lanes) {
    for (int lane = 0; lane < tuning::cpu_lanes; ++lane) lanes[lane].add(out[k + lane]);
  }
  for (int lane = 0; lane < int(u32(count) % tuning::cpu_lanes); ++lane)
    lanes[lane].add(out[k + lane]);
}

/// Asks for later inputs. The hardware's own prefetch stops at every page boundary.
template <int Count, class Row>
KILN_FN void prefetch_inputs(const Row& row, i64 first) {
  row.each_input([&](auto* data, auto) KILN_INLINE {
    for (int k = 0; k < Count; k += line_bytes / sizeof *data)
      prefetch(data + first + tuning::cpu_elements_ahead + k);
  });
}

/// Takes elements from load to store in registers, a lane each. Returns where the rest begins.
template <class Row>
KILN_FN i64 map_directly(const Row& row, i64 first, i64 end,
                         Accumulator<Row> (&lanes)[tuning::cpu_lanes]) {
  for (; first + tuning::cpu_lanes <= end; first += tuning::cpu_lanes) {
    prefetch_inputs<tuning::cpu_lanes>(row, first);
    KILN_INDEPENDENT
    for (int lane = 0; lane < tuning::cpu_lanes; ++lane) {
      typename Row::Out out;
      evaluate_one(row, first + lane, out);
      store_one(row, first + lane, out);
      lanes[lane].add(out);
    }
  }
  return first;
}

template <class Row>
inline Accumulator<Row> map_chunk(const Row row, i64 begin, i64 end, bool streaming) {
  constexpr int block = tuning::cpu_block;
  alignas(line_bytes) typename Row::Out out[block];
  alignas(line_bytes) Accumulator<Row> lanes[tuning::cpu_lanes];
  for (auto& lane : lanes) lane = lane.identity();
  if constexpr (!Blockwise<Row>) {
    if (!streaming) begin = map_directly(row, begin, end, lanes);
  }
  for (i64 first = begin; first < end; first += block) {
    const int count = int(lesser(end - first, i64(block)));
    prefetch_inputs<block>(row, first);
    evaluate(row, first, count, out);
    store(row, first, count, out, streaming);
    add_block(lanes, out, count);
  }
  if (streaming) finish_streaming();
  KILN_UNROLL
  for (int half = tuning::cpu_lanes / 2; half > 0; half /= 2) {
    for (int lane = 0; lane < half; ++lane) lanes[lane].merge(lanes[lane + half]);
  }
  return lanes[0];
}

template <class Row>
inline void map(const Launch& launch, Row row) {
  row.resolve();
  const i64 size = tuning::cpu_least_chunk *
                   divide_up(launch.n + 1, i64(tuning::cpu_chunks) * tuning::cpu_least_chunk);
  run_chunks(launch, row, divide_up(launch.n, size), [&](i64 chunk) {
    return map_chunk(row, chunk * size, lesser(launch.n, (chunk + 1) * size), launch.streaming);
  });
}

template <class Row>
inline void reduce(const Launch& launch, const Row& row) {
  map(launch, row);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
