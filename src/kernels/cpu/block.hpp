// Threads, and the evaluation of a row over cache-sized blocks.
#pragma once

#include "kernels/cpu/threads.hpp"
#include "kernels/row.hpp"

/// In the body of a loop that is too short or too scattered to gain from vectors.
#define KILN_STAY_SCALAR asm volatile("")

#ifdef __clang__
#define KILN_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define KILN_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace kiln::skeleton {
inline namespace KILN_TARGET {

constexpr int line_bytes = 64;

/// Asks for a line to be brought to L2. g++ drops a call that does nothing else unless it is
/// inlined.
KILN_FN void prefetch(const void* address) { __builtin_prefetch(address, 0, 2); }

/// The row whose operands the dispatcher packed.
template <class Row>
KILN_FN Row unpack(const void* operands) {
  Row row;
  __builtin_memcpy(&row, operands, sizeof row);
  return row;
}

/// What an entry point's first parameter stands for.
template <class Job>
KILN_FN const Job& as(const void* job) {
  return *static_cast<const Job*>(job);
}

/// Calls f(k) for each k below `count`. It holds however many threads are granted.
template <class F>
inline void parallel_for(int threads, i64 count, F f) {
  const auto once = [&](i64 k) __attribute__((noinline)) { f(k); };
  if (threads <= 1 || count <= 1) {
    for (i64 k = 0; k < count; ++k) once(k);
    return;
  }
  using Once = decltype(once);
  kiln_parallel_for(
      threads, count, [](const void* work, i64 k) { (*static_cast<Once*>(work))(k); }, &once);
}

/// Finishes the row with the totals of its chunks, in order.
template <class Row>
KILN_FN void finish_chunks(const Launch& launch, const Row& row, i64 chunks) {
  const auto* partials = static_cast<const typename Row::State*>(launch.scratch);
  auto total = Row::Fold::identity();
  for (i64 chunk = 0; chunk < chunks; ++chunk) {
    KILN_STAY_SCALAR;
    total = Row::Fold::combine(total, partials[chunk]);
  }
  store_results(row, row.finished(total));
}

/// Runs `work(chunk)`, which returns that chunk's total, and finishes the row.
template <class Row, class Work>
inline void run_chunks(const Launch& launch, const Row& row, i64 chunks, Work work) {
  if constexpr (Row::folds) {
    auto* partials = static_cast<typename Row::State*>(launch.scratch);
    parallel_for(launch.threads, chunks, [&](i64 chunk) { partials[chunk] = work(chunk); });
    finish_chunks(launch, row, chunks);
  } else {
    parallel_for(launch.threads, chunks, work);
  }
}

/// Runs `work(begin, end)` on each chunk.
template <class Row, class Work>
inline void run_ranges(const Launch& launch, const Row& row, Work work) {
  const i64 size = tuning::cpu_chunk(launch.n);
  run_chunks(launch, row, divide_up(launch.n, size),
             [&](i64 chunk) { return work(chunk * size, lesser(launch.n, (chunk + 1) * size)); });
}

/// A pointer through which element `first` is the one at `block`.
template <class T>
KILN_FN T* as_if_from(const void* block, i64 first) {
  return reinterpret_cast<T*>(u64(block) - first * sizeof(T));  // NOLINT(performance-no-int-to-ptr)
}

/// A row whose inputs are computed a block at a time: see kernels/cpu/fed.hpp.
template <class Row>
concept IsFed = requires { typename Row::Room; };

/// Calls f(row, first, count) for each block of [begin, end).
template <class Row, class F>
KILN_FN void each_block(Row row, i64 begin, i64 end, F f) {
  for (i64 first = begin; first < end; first += tuning::cpu_block) {
    const int count = int(lesser(end - first, i64(tuning::cpu_block)));
    if constexpr (IsFed<Row>) {
      typename Row::Room room;
      row.refill(first, count, room);
      f(row, first, count);
    } else {
      f(row, first, count);
    }
  }
}

/// Asks for later inputs. The hardware's own prefetch stops at every page boundary.
template <int Count, class T>
KILN_FN void prefetch_elements(const T* data) {
  for (int k = 0; k < Count; k += line_bytes / sizeof(T))
    prefetch(data + tuning::cpu_elements_ahead + k);
}

/// Calls f(group, lane, element) for the element at first + group + lane, in loops that vectorise.
template <class Row, class F>
KILN_FN void each_element(const Row& row, i64 first, i64 count, F f) {
  constexpr int lanes = tuning::cpu_lanes;
  i64 group = 0;
  _Pragma("GCC unroll 1")
  for (; group + lanes <= count; group += lanes) {
    if constexpr (!IsFed<Row>) {
      row.each_input([&](auto* data, auto)
                         KILN_INLINE { prefetch_elements<lanes>(data + first + group); });
    }
    KILN_INDEPENDENT
    for (int lane = 0; lane < lanes; ++lane) f(group, lane, row.element(first + group + lane));
  }
  KILN_INDEPENDENT
  _Pragma("GCC unroll 1")
  for (int lane = 0; lane < int(u64(count) % lanes); ++lane)
    f(group, lane, row.element(first + group + lane));
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
