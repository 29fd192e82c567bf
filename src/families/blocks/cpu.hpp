// Products with several vectors at once. No result depends on the number of threads.
#pragma once

#include "families/blocks/jobs.hpp"
#include "families/spmv/cpu/any_layout.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Columns from `first` on of one row of Y, in panels of `Width` and then of ever smaller ones.
template <class T, int Width, class Stored>
KILN_FN void spmm_row(const SpmmJob& job, const Stored& row, i64 first) {
  constexpr int lanes = lesser(Width, int(vector_bytes / sizeof(T)));
  using Values = Vector<T, lanes>;
  const i64 columns = job.columns;
  for (; first + Width <= columns; first += Width) {
    Values sums[Width / lanes] = {};
    row.template each_plain<T>([&](i64 column, T factor) KILN_INLINE {
      KILN_STAY_SCALAR;
      const T* from = static_cast<const T*>(job.x) + column * columns + first;
      KILN_UNROLL
      for (int v = 0; v < Width / lanes; ++v)
        sums[v] += factor * load_vector<Values>(from + v * lanes);
    });
    T* to = static_cast<T*>(job.y) + row.number * columns + first;
    KILN_UNROLL
    for (int v = 0; v < Width / lanes; ++v) store_vector(to + v * lanes, sums[v]);
  }
  if constexpr (Width > 1) spmm_row<T, Width / 2>(job, row, first);
}

template <class T>
inline void spmm(const SpmmJob& job) {
  parallel_for(job.threads, job.threads, [job](i64 chunk) {
    each_stored_row(job.matrix, chunk, job.threads, [&](const auto& row) KILN_INLINE {
      spmm_row<T, 8 * vector_bytes / sizeof(T)>(job, row, 0);
    });
  });
}

template <class T>
KILN_BULKY_FN f64 dot_of(const T* a, const T* b, i64 count) {
  constexpr int lanes = tuning::cpu_lanes / 2;
  f64 sums[lanes] = {};
  i64 i = 0;
  for (; i + lanes <= count; i += lanes) {
    prefetch_elements<lanes>(a + i);
    for (int lane = 0; lane < lanes; ++lane) sums[lane] += f64(a[i + lane]) * b[i + lane];
  }
  for (; i < count; ++i) sums[i % lanes] += f64(a[i]) * b[i];
  for (int lane = 1; lane < lanes; ++lane) sums[0] += sums[lane];
  return sums[0];
}

/// A chunk of w stays in cache while the vectors pass.
template <class T>
inline void block_dots(const DotsJob& job) {
  const VectorBlock& block = job.block;
  const i64 live = block.live_count();
  const i64 sums = job.pairs ? 2 : 1;
  const i64 size = tuning::cpu_chunk(block.n);
  const i64 chunks = divide_up(block.n, size);
  parallel_for(job.threads, chunks, [&](i64 chunk) {
    const i64 first = chunk * size;
    for (i64 s = 0; s < sums * live; ++s) {
      const T* other = s % sums == 0 ? static_cast<const T*>(job.w) : block.vector<T>(live - 1);
      job.partials[chunk * sums * live + s] =
          dot_of(block.vector<T>(s / sums) + first, other + first, lesser(size, block.n - first));
    }
  });
  for (i64 s = 0; s < sums * live; ++s) {
    f64 sum = 0;
    for (i64 chunk = 0; chunk < chunks; ++chunk) sum += job.partials[chunk * sums * live + s];
    job.store<T>(int(s / sums), s % sums == 1, sum);
  }
}

template <class T>
inline void combination(const CombinationJob& job) {
  constexpr i64 size = tuning::cpu_elements_ahead;
  const int live = job.block.live_count();
  parallel_for(job.threads, live > 0 ? divide_up(job.block.n, size) : 0, [&](i64 piece) {
    const i64 first = piece * size;
    const i64 count = lesser(size, job.block.n - first);
    T sums[size] = {};
    for (int k = 0; k < live; ++k) {
      const T weight = static_cast<const T*>(job.h)[k];
      const T* from = job.block.vector<T>(k) + first;
      for (i64 i = 0; i < count; ++i) sums[i] += weight * from[i];
    }
    const T alpha = job.factor<T>();
    const auto* base = static_cast<const T*>(job.base);
    const auto* factors = static_cast<const T*>(job.factors);
    for (i64 i = 0; i < count; ++i) sums[i] = (base ? base[first + i] : 0) + alpha * sums[i];
    __builtin_memcpy(job.target<T>(live) + first, sums, count * sizeof(T));
    for (i64 i = 0; job.copy && i < count; ++i)
      static_cast<T*>(job.copy)[first + i] = sums[i] * (factors ? factors[first + i] : 1);
  });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
