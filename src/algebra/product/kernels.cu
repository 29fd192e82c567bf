// The GPU functions of sparse times sparse.
#include "algebra/product/bitmap.cuh"
#include "algebra/product/hashed.cuh"
#include "algebra/product/merged.cuh"

#define KILN_MERGED(phase, T, fills, ways)                                       \
  extern "C" __global__ void __launch_bounds__(merged_threads)                   \
      kiln_product_##phase##_##ways(const __grid_constant__ ProductJob<T> job) { \
    merged_rows<T, fills, ways>(job);                                            \
  }

#define KILN_PRODUCT(phase, T, fills)                                            \
  KILN_MERGED(phase, T, fills, few_ways)                                         \
  KILN_MERGED(phase, T, fills, many_ways)                                        \
  extern "C" __global__ void __launch_bounds__(hashed_threads)                   \
      kiln_product_##phase##_hashed(const __grid_constant__ ProductJob<T> job) { \
    hashed_rows<T, fills>(job);                                                  \
  }                                                                              \
  extern "C" __global__ void __launch_bounds__(bitmap_threads)                   \
      kiln_product_##phase##_bitmap(const __grid_constant__ ProductJob<T> job) { \
    bitmap_rows<T, fills>(job);                                                  \
  }

namespace kiln::skeleton::product {

KILN_PRODUCT(count, f32, false)
KILN_PRODUCT(f32, f32, true)
KILN_PRODUCT(f64, f64, true)

}  // namespace kiln::skeleton::product
