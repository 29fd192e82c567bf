#pragma once

#include <cstdint>
#include <exception>

namespace kiln::detail {

/// Calls f(k) for each k below `count`. An exception must not leave an OpenMP region, so one is
/// carried out of it.
template <class Count, class F>
void in_parallel(int threads, Count count, F f) {
  if (threads == 1) {
    for (Count k = 0; k < count; ++k) f(k);
    return;
  }
  std::exception_ptr thrown;
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (Count k = 0; k < count; ++k) {
    try {
      f(k);
    } catch (...) {
#pragma omp critical(kiln_in_parallel)
      thrown = std::current_exception();
    }
  }
  if (thrown) std::rethrow_exception(thrown);
}

}  // namespace kiln::detail
