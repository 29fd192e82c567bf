#include "families/scatter/cuda.cuh"
#include "families/scatter/host/combining.hpp"

#define KILN_ENTRY_POINT(Key, Word, suffix, skeleton)                                    \
  extern "C" __global__ void __launch_bounds__(tuning::scatter_threads(1))               \
      kiln_combine_##Key##_##Word##suffix(Launch launch,                                 \
                                          Row<Combining<Key, AnyAggregate<Word>>> row) { \
    skeleton(launch, row);                                                               \
  }
#define KILN_COMBINE(Key, Word) \
  KILN_ENTRY_POINT(Key, Word, , scatter) KILN_ENTRY_POINT(Key, Word, _keys, sketch_keys)

namespace kiln::skeleton {

KILN_COMBINE(u32, u32)
KILN_COMBINE(u32, u64)
KILN_COMBINE(u64, u32)
KILN_COMBINE(u64, u64)

}  // namespace kiln::skeleton
