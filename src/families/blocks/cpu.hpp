// Products with several vectors at once. No result depends on the number of threads.
#pragma once

#include "families/blocks/jobs.hpp"
#include "families/spmv/cpu/any_layout.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// So many columns of one row of Y, from `first` on, in one walk of its entries. The last vector
/// may overlap the one before.
template <class T, int Lanes, int Count, class Stored>
KILN_FN void spmm_panel(const SpmmJob& job, const Stored& row, i64 first, int width) {
  if constexpr (Count > 1) {
    if (width <= (Count - 1) * Lanes)
      return spmm_panel<T, Lanes, Count - 1>(job, row, first, width);
  }
  using Values = Vector<T, Lanes>;
  const auto offset = [=](int v) { return v + 1 < Count ? v * Lanes : width - Lanes; };
  const i64 columns = job.columns;
  const T* x = static_cast<const T*>(job.x) + first;
  Values sums[Count] = {};
  row.template each_plain<T>([&](i64 column, T factor) KILN_INLINE {
    KILN_STAY_SCALAR;
    KILN_UNROLL
    for (int v = 0; v < Count; ++v)
      sums[v] += factor * load_vector<Values>(x + column * columns + offset(v));
  });
  T* to = static_cast<T*>(job.y) + row.number * columns + first;
  KILN_UNROLL
  for (int v = 0; v < Count; ++v) store_vector(to + offset(v), sums[v]);
}

/// With the widest vectors that a row of Y fills.
template <class T, int Lanes = vector_bytes / sizeof(T), class Stored>
KILN_FN void spmm_row(const SpmmJob& job, const Stored& row) {
  constexpr int most = Lanes * sizeof(T) == vector_bytes ? 8 : 2;
  if constexpr (Lanes > 1) {
    if (job.columns < Lanes) return spmm_row<T, Lanes / 2>(job, row);
  }
  for (int first = 0; first < job.columns; first += most * Lanes)
    spmm_panel<T, Lanes, most>(job, row, first, lesser(job.columns - first, most * Lanes));
}

template <class T>
inline void spmm(const SpmmJob& job) {
  parallel_for(job.threads, job.threads, [job](i64 chunk) {
    each_stored_row(job.matrix, chunk, job.threads,
                    [&](const auto& row) KILN_INLINE { spmm_row<T>(job, row); });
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
