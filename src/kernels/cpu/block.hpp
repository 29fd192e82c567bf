// Threads, and the evaluation of a row over one cache-sized block.
#pragma once

#include "kernels/row.hpp"

/// In the body of a loop that is too short or too scattered to gain from vectors.
#define KILN_STAY_SCALAR asm volatile("")
/// For a lambda in an inner loop.
#define KILN_INLINE __attribute__((always_inline))

#ifdef __clang__
#define KILN_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define KILN_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace kiln::skeleton {
inline namespace KILN_TARGET {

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

/// Calls f(k) for each k below `count`. It holds however many threads are granted.
template <class F>
inline void parallel_for(int threads, i64 count, F f) {
  if (threads <= 1 || count <= 1) {
    for (i64 k = 0; k < count; ++k) f(k);
    return;
  }
#pragma omp parallel for schedule(static) num_threads(threads)
  for (i64 k = 0; k < count; ++k) f(k);
}

/// Runs `work(chunk)`, which returns that chunk's totals, and finishes the row with their sum in
/// order.
template <class Row, class Work>
inline void run_chunks(const Launch& launch, const Row& row, i64 chunks, Work work) {
  if constexpr (HasTotals<Row>) {
    auto* partials = static_cast<Accumulator<Row>*>(launch.scratch);
    parallel_for(launch.threads, chunks, [&](i64 chunk) { partials[chunk] = work(chunk); });
    auto sums = Accumulator<Row>::identity();
    for (i64 chunk = 0; chunk < chunks; ++chunk) sums.merge(partials[chunk]);
    row.finish(sums.totals);
  } else {
    parallel_for(launch.threads, chunks, work);
  }
}

/// A row that evaluates whole blocks itself: the chain interpreter.
template <class Row>
concept Blockwise = Row::blockwise;

template <class Row>
KILN_FN void evaluate(const Row& row, i64 first, int count, typename Row::Out* __restrict out) {
  if constexpr (Blockwise<Row>) {
    row.evaluate(first, count, out);
  } else {
    KILN_INDEPENDENT
    for (int k = 0; k < count; ++k) evaluate_one(row, first + k, out[k]);
  }
}

/// Like `evaluate`, but closes the gaps that dropped elements leave. Returns how many were kept.
template <class Row>
KILN_FN int compact(const Row& row, i64 first, int count, typename Row::Out* __restrict out) {
  if constexpr (Blockwise<Row>) {
    return row.compact(first, count, out);
  } else {
    int kept = 0;
    for (int k = 0; k < count; ++k) kept += evaluate_one(row, first + k, out[kept]);
    return kept;
  }
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
