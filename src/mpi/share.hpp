// One rank's rows of a matrix, on the host, parted by whose columns they name.
#pragma once

#include <algorithm>

#include "mpi/mpi_ranks.hpp"

namespace kiln::detail {

/// Consecutive ranges of indices, one for each rank. Any may be empty.
class Split {
 public:
  /// `starts` ends with the total. Throws if this rank's range is too long for one process.
  Split(std::vector<std::int64_t> starts, int rank);
  /// That of a matrix's columns: the same if it is square, and else an even one.
  Split for_columns(std::int64_t cols) const;

  std::int64_t total() const { return starts_.back(); }
  std::int64_t first() const { return starts_[rank_]; }
  std::int64_t count() const { return starts_[rank_ + 1] - first(); }
  bool owns(std::int64_t index) const { return index >= first() && index < starts_[rank_ + 1]; }
  int owner(std::int64_t index) const {
    return int(std::ranges::upper_bound(starts_, index) - starts_.begin()) - 1;
  }

 private:
  std::vector<std::int64_t> starts_;
  int rank_;
};

/// The columns of other ranks that a rank's rows name.
class Ghosts {
 public:
  Ghosts() = default;
  /// In any order, and any number of times.
  explicit Ghosts(std::vector<std::int64_t> columns);

  const std::vector<std::int64_t>& columns() const { return columns_; }
  std::int32_t index_of(std::int64_t column) const {
    return std::int32_t(std::ranges::lower_bound(columns_, column) - columns_.begin());
  }

 private:
  std::vector<std::int64_t> columns_;  ///< Ascending, and so by owner.
};

template <class T>
struct Share {
  Split rows;
  Split cols;
  Ghosts ghosts{};
  CsrMatrix<T> own{};     ///< The entries in this rank's columns, counted from its first.
  CsrMatrix<T> border{};  ///< The others, whose columns index the ghosts.
};

template <class T>
Share<T> share_of_rows(Ranks& ranks, const CsrView<T, std::int64_t>& given);
template <class T>
Share<T> share_of_file(Ranks& ranks, const std::string& path);

}  // namespace kiln::detail
