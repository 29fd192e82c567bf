// The peers of segmented sorts, merges, set operations, partitions and joins. Keys are u32, f32,
// u64 or f64, but those of a join are unsigned. Values are i64.
#pragma once

#include <algorithm>
#include <kiln/merge.hpp>

#include "bench/peers/peers.hpp"

namespace kiln::bench::peers {

struct SegmentedSortProblem {
  Type key;
  std::size_t n;
  std::size_t segments;
  const std::int32_t* offsets;
  void* keys;
  std::int64_t* values;  ///< May be null.
};

struct TwoListProblem {
  Type key;
  std::size_t a_size, b_size;
  const void* a;
  const void* b;
  void* out;
  const std::int64_t* a_values = nullptr;  ///< A merge may have values.
  const std::int64_t* b_values = nullptr;
  std::int64_t* out_values = nullptr;
  std::optional<detail::SetOperation> operation{};
  std::int64_t* count = nullptr;
};

struct PartitionProblem {
  Type type;  ///< u32 or u64.
  std::size_t n;
  const void* values;
  const bool* flags;
  void* selected;
  void* rejected;
  std::int64_t* count;
};

/// An inner join, whose pairs a peer may give in any order.
struct JoinProblem {
  Type key;
  std::size_t left_size, right_size;
  const void* left;
  const void* right;
  std::int64_t* left_indices;
  std::int64_t* right_indices;
  std::int64_t* count;
};

template <class F>
Peers with_key_type(Type key, F f) {
  if (key == Type::f32) return f(float{});
  if (key == Type::f64) return f(double{});
  return key == Type::u32 ? f(std::uint32_t{}) : f(std::uint64_t{});
}

template <class F>
Peers with_word_type(Type word, F f) {
  return word == Type::u32 ? f(std::uint32_t{}) : f(std::uint64_t{});
}

Peers on_gpu(Queue& queue, const SegmentedSortProblem& problem);
Peers on_gpu(Queue& queue, const TwoListProblem& problem);
Peers on_gpu(Queue& queue, const PartitionProblem& problem);
Peers on_gpu(Queue& queue, const JoinProblem& problem);
Peers cuco_join(Queue& queue, const JoinProblem& problem);

/// The standard library's algorithms, on one thread.
Peers on_cpu(const SegmentedSortProblem& problem);
Peers on_cpu(const TwoListProblem& problem);
Peers on_cpu(const PartitionProblem& problem);
Peers on_cpu(const JoinProblem& problem);

/// The standard library's merge, or one of its set operations.
template <class K, class Out>
Out merged(std::optional<detail::SetOperation> operation, std::span<const K> a,
           std::span<const K> b, Out out) {
  using enum detail::SetOperation;
  const auto with = [&](auto algorithm) { return algorithm(a, b, out).out; };
  if (!operation) return with(std::ranges::merge);
  if (operation == unite) return with(std::ranges::set_union);
  if (operation == intersect) return with(std::ranges::set_intersection);
  return operation == subtract ? with(std::ranges::set_difference)
                               : with(std::ranges::set_symmetric_difference);
}

}  // namespace kiln::bench::peers
