// Typed collectives of values on the host.
#pragma once

#include <array>

#include "ranks/ranks.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {

/// Replaces each element by its fold over all ranks.
template <Fold Which, class T>
void fold_elements(Ranks& ranks, std::span<T> values) {
  ranks.reduce(values.data(), values.size_bytes(), combination_of<T>(fold_of_two<Which>));
}

/// The same for several numbers of one type, in one message.
template <Fold Which, class T, class... Rest>
void fold_each(Ranks& ranks, T& first, Rest&... rest) {
  std::array all{first, rest...};
  fold_elements<Which, T>(ranks, all);
  const T* next = all.data();
  first = *next++;
  ((rest = *next++), ...);
}

template <Fold Which, class T>
T folded(Ranks& ranks, T value) {
  fold_each<Which>(ranks, value);
  return value;
}

inline bool on_any(Ranks& ranks, bool holds) { return folded<Fold::any>(ranks, holds); }

template <class T>
Ranks::Message message_with(int rank, const std::vector<T>& values) {
  return {rank, values.data(), values.size() * sizeof(T)};
}

inline void send_to(Ranks& ranks, Ranks::Message message) { ranks.exchange({&message, 1}, {}, {}); }
inline void receive_from(Ranks& ranks, Ranks::Message message) {
  ranks.exchange({}, {&message, 1}, {});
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
std::vector<std::vector<T>> trade(Ranks& ranks, std::vector<std::vector<T>> parts) {
  std::vector<std::uint64_t> counts;
  counts.reserve(parts.size());
  for (const auto& part : parts) counts.push_back(part.size());
  counts = ranks.trade_counts(counts);
  std::vector<std::vector<T>> given(parts.size());
  std::vector<Ranks::Message> sends;
  std::vector<Ranks::Message> receives;
  for (int other = 0; other < ranks.size(); ++other) {
    if (other == ranks.rank()) continue;
    given[other].resize(counts[other]);
    receives.push_back(message_with(other, given[other]));
    sends.push_back(message_with(other, parts[other]));
  }
  given[ranks.rank()] = std::move(parts[ranks.rank()]);
  ranks.exchange(sends, receives, {});
  return given;
}

}  // namespace kiln::detail
