// How many threads a call on the CPU gets.
#pragma once

#include <cstddef>
#include <kiln/error.hpp>

#include "kernels/cpu/threads.hpp"

namespace kiln::detail {

/// The most that work on this many bytes deserves. Scratch is laid out for so many.
KILN_API int most_threads_for(std::size_t bytes);

/// Those that it gets now: only one, while other processes keep the cores busy.
KILN_API int threads_for(std::size_t bytes);

/// Calls f(k) for each k below `threads`.
template <class F>
void on_each_thread(int threads, const F& f) {
  if (threads == 1) return f(0);
  kiln_parallel_for(
      threads, threads, [](const void* work, abi::i64 k) { (*static_cast<const F*>(work))(k); },
      &f);
}

}  // namespace kiln::detail
