// Typed collectives, made of the messages of `Ranks`. Call them within `Ranks::together`.
#pragma once

#include <span>

#include "mpi/ranks.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {

template <class T>
void add_up(Ranks& ranks, std::span<T> sums) {
  ranks.reduce(sums.data(), sums.size_bytes(), combination_of<T>(fold_of_two<Fold::sum>));
}

/// Every rank's value, by rank.
template <class T>
std::vector<T> gather_all(Ranks& ranks, const T& own) {
  std::vector<T> all(ranks.size());
  all[ranks.rank()] = own;
  ranks.reduce(all.data(), all.size() * sizeof(T),
               combination_of<std::uint8_t>(fold_of_two<Fold::bit_or>));
  return all;
}

/// Rank 0's.
inline void broadcast_bytes(Ranks& ranks, void* data, std::size_t bytes) {
  ranks.reduce(data, bytes, {[](void*, const void*, std::size_t, const void*) {}});
}

template <class T>
T broadcast(Ranks& ranks, T value) {
  static_assert(std::is_trivially_copyable_v<T>);
  broadcast_bytes(ranks, &value, sizeof value);
  return value;
}

inline std::string broadcast(Ranks& ranks, std::string text) {
  text.resize(broadcast(ranks, text.size()));
  broadcast_bytes(ranks, text.data(), text.size());
  return text;
}

/// Ranks that differ in such a thing would go on to expect different messages.
inline void require_same(Ranks& ranks, const char* what, const std::string& own) {
  if (const std::string first = broadcast(ranks, own); first != own)
    fail(what, " must be the same on all ranks; here: ", own, "; on rank 0: ", first);
  ranks.agree();
}

/// Gives `parts[k]` to rank k, and returns what each rank gave to this one.
template <class Part>
auto trade(Ranks& ranks, const std::vector<Part>& parts) {
  using T = typename Part::value_type;
  std::vector<std::uint64_t> counts;
  counts.reserve(parts.size());
  for (const Part& part : parts) counts.push_back(part.size());
  counts = ranks.trade_counts(counts);
  std::vector<std::vector<T>> given(parts.size());
  Ranks::Messages messages(ranks);
  for (int other = 0; other < ranks.size(); ++other) {
    if (other == ranks.rank()) continue;
    given[other].resize(counts[other]);
    messages.receive(other, given[other].data(), counts[other] * sizeof(T));
    messages.send(other, parts[other].data(), parts[other].size() * sizeof(T));
  }
  given[ranks.rank()].assign(parts[ranks.rank()].begin(), parts[ranks.rank()].end());
  messages.wait();
  return given;
}

}  // namespace kiln::detail
