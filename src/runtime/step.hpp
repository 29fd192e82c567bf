// Steps are the small loops that prepare data. One is a struct whose call operator handles one
// index, written once for both back ends. families/steps.cu lists them for the GPU.
#pragma once

#include "kernels/target.hpp"
#include "runtime/environment.hpp"
#include "runtime/functions.hpp"
#include "runtime/threads.hpp"

namespace kiln::detail {

/// Null in a build without CUDA.
const unsigned char* steps_image();

/// Calls `step(i)` for each i below `count`, in any order. `cost` is about the bytes that a call
/// touches.
template <class Step>
void run_step(QueueState& queue, std::size_t count, const Step& step, std::size_t cost = 16) {
  const auto n = static_cast<abi::i64>(count);
  if (n == 0) return;
  if (queue.gpu() != nullptr) {
    constexpr int threads = 256;
    static const Kernel kernel{
        .name = Step::name, .parameters = {}, .code = {.image = steps_image()}};
    launch(queue, kernel, {{blocks_for(count, threads), threads}}, step, n);
    return;
  }
  queue.on_cpu([step, n, bytes = count * cost] {
    const int threads = threads_for(bytes);
    const abi::i64 share = (n + threads - 1) / threads;
    on_each_thread(threads, [&](abi::i64 thread) {
      for (abi::i64 i = thread * share, end = std::min(n, i + share); i < end; ++i) step(i);
    });
  });
}

/// Throws if a view is null, misaligned, or larger than any memory.
KILN_API void check_memory(const char* caller, const char* name, const Range& range);

/// `fill` and `copy` on a queue that is already resolved.
void set_bytes(QueueState& queue, void* to, unsigned char value, std::size_t bytes);
void copy_bytes(QueueState& queue, void* to, const void* from, std::size_t bytes);

/// Waits for the queue, and returns a value from its device.
template <class T>
T read_back(QueueState& queue, const T* from) {
  T value;
  queue.wait();
  download({const_cast<T*>(from), sizeof(T), Type::u8, queue.device()}, &value, sizeof(T));
  return value;
}

inline bool overlap(const Range& a, const Range& b) {
  const auto start = [](const Range& range) {
    return reinterpret_cast<std::uintptr_t>(range.data);
  };
  return a.size > 0 && b.size > 0 && start(a) < start(b) + b.bytes() &&
         start(b) < start(a) + a.bytes();
}

}  // namespace kiln::detail
