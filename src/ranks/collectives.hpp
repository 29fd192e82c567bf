// Typed collectives, made of the messages of `Ranks`. Call them within `Ranks::together`.
#pragma once

#include <span>

#include "mpi/mpi_ranks.hpp"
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
template <class T>
T broadcast(Ranks& ranks, T value) {
  static_assert(std::is_trivially_copyable_v<T>);
  ranks.broadcast(&value, sizeof value);
  return value;
}

inline std::string broadcast(Ranks& ranks, std::string text) {
  text.resize(broadcast(ranks, text.size()));
  ranks.broadcast(text.data(), text.size());
  return text;
}

/// Ranks that differ in such a thing would go on to expect different messages.
inline void require_same(Ranks& ranks, const char* what, const std::string& own) {
  if (const std::string first = broadcast(ranks, own); first != own)
    fail(what, " must be the same on all ranks; here: ", own, "; on rank 0: ", first);
  ranks.agree();
}

/// Gives `parts[k]` to rank k, and returns what each rank gave to this one.
template <class T>
std::vector<std::vector<T>> trade(Ranks& ranks, const std::vector<std::vector<T>>& parts) {
  std::vector<std::uint64_t> counts;
  counts.reserve(parts.size());
  for (const auto& part : parts) counts.push_back(part.size());
  counts = ranks.trade_counts(counts);
  std::vector<std::vector<T>> given(parts.size());
  Ranks::Messages messages(ranks);
  for (int other = 0; other < ranks.size(); ++other) {
    if (other == ranks.rank()) continue;
    given[other].resize(counts[other]);
    messages.receive(other, given[other].data(), counts[other] * sizeof(T));
    messages.send(other, parts[other].data(), parts[other].size() * sizeof(T));
  }
  given[ranks.rank()] = parts[ranks.rank()];
  messages.wait();
  return given;
}

}  // namespace kiln::detail
