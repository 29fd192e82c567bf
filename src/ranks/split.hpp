#pragma once

#include <algorithm>

#include "ranks/ranks.hpp"

namespace kiln::detail {

/// Consecutive ranges of indices, one for each rank. Any may be empty.
class KILN_API Split {
 public:
  /// `starts` ends with the total. Throws if this rank's range is too long for one process.
  Split(std::shared_ptr<Ranks> ranks, std::vector<std::int64_t> starts);
  /// Collective: each rank says how many it has.
  static Split of_counts(std::shared_ptr<Ranks> ranks, std::size_t count);
  static Split alone(std::size_t count);

  /// That of a matrix's columns: the same if it is square, and else an even one.
  Split for_columns(std::int64_t cols) const;
  /// Even shares of whole groups, for only so many of the ranks, which lie evenly apart.
  Split onto(int holders, int group) const;
  /// Each start moves down to the start of its group.
  Split by_whole(int group) const;
  /// Each `divisor` indices become `factor`.
  Split scaled(int factor, int divisor) const;

  const std::shared_ptr<Ranks>& ranks() const { return ranks_; }
  std::int64_t total() const { return starts_.back(); }
  std::int64_t start_of(int rank) const { return starts_[rank]; }
  std::int64_t first() const { return starts_[ranks_->rank()]; }
  std::int64_t count() const { return starts_[ranks_->rank() + 1] - first(); }
  bool owns(std::int64_t index) const { return index >= first() && index - first() < count(); }
  int owner(std::int64_t index) const {
    return int(std::ranges::upper_bound(starts_, index) - starts_.begin()) - 1;
  }
  /// How many ranks have any.
  int holders() const;

  bool operator==(const Split&) const = default;

 private:
  template <class Start>
  Split with_starts(Start start) const;

  std::shared_ptr<Ranks> ranks_;
  std::vector<std::int64_t> starts_;
};

/// Throws unless one rank can index so many. `what` follows the number in the message.
KILN_API void require_narrow(std::size_t count, const char* what);

}  // namespace kiln::detail
