#pragma once

#include <kiln/memory.hpp>
#include <vector>

#include "families/spmv/host/sum_steps.hpp"
#include "runtime/step.hpp"

namespace kiln::detail {

template <class T>
T* data_of(const Buffer& buffer) {
  return static_cast<T*>(buffer.data());
}

/// Waits for the queue, and returns a buffer from its device.
template <class T>
std::vector<T> read_all(QueueState& queue, const Buffer& buffer) {
  std::vector<T> all(buffer.bytes() / sizeof(T));
  queue.wait();
  download({buffer.data(), buffer.bytes(), Type::u8, queue.device()}, all.data(), buffer.bytes());
  return all;
}

/// Returns the total of the items. With `in_place`, also replaces each by the total of those before
/// it.
template <class T>
T prefix_sums(QueueState& queue, T* items, std::size_t count, bool in_place = true) {
  if (count == 0) return T{};
  const std::size_t chunks = blocks_for(count, skeleton::sum_chunk);
  const Buffer sums(chunks, sizeof(T), queue.device());
  skeleton::SumChunks<T> step{items, static_cast<abi::i64>(count), data_of<T>(sums), false};
  run_step(queue, chunks, step, skeleton::sum_chunk * sizeof(T));
  const T total =
      chunks == 1 ? read_back(queue, step.sums) : prefix_sums(queue, step.sums, chunks, in_place);
  if (!in_place) return total;
  if (chunks == 1) set_bytes(queue, step.sums, 0, sizeof(T));
  step.spread = true;
  run_step(queue, chunks, step, skeleton::sum_chunk * sizeof(T));
  return total;
}

}  // namespace kiln::detail
