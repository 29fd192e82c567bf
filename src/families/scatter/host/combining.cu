#include "families/scatter/cuda.cuh"
#include "families/scatter/host/combining.hpp"

#define KILN_ENTRY_POINT(name, skeleton, ...)                               \
  extern "C" __global__ void __launch_bounds__(tuning::scatter_threads(1))  \
      kiln_combine_##name(Launch launch, Row<Combining<__VA_ARGS__>> row) { \
    skeleton(launch, row);                                                  \
  }
#define KILN_COMBINE(Key, Value, ...)                        \
  KILN_ENTRY_POINT(Key##_##Value, scatter, Key, __VA_ARGS__) \
  KILN_ENTRY_POINT(Key##_##Value##_keys, sketch_keys, Key, __VA_ARGS__)
#define KILN_COMBINE_BY(Key)                          \
  KILN_COMBINE(Key, u32, AnyAggregate<u32>)           \
  KILN_COMBINE(Key, u64, AnyAggregate<u64>)           \
  KILN_COMBINE(Key, f32, Aggregate<f32, Update::sum>) \
  KILN_COMBINE(Key, f64, Aggregate<f64, Update::sum>)

namespace kiln::skeleton {

KILN_COMBINE_BY(u32)
KILN_COMBINE_BY(u64)

}  // namespace kiln::skeleton
