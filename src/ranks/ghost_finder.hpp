#pragma once

#include <bit>
#include <numeric>

#include "ranks/window.hpp"

namespace kiln::detail {

/// Looks up many indices of a window on the host. A directory of their leading bits leaves each
/// binary search a few steps.
class GhostFinder {
 public:
  explicit GhostFinder(const Window& window)
      : numbering_(window.on_host()), ghosts_(window.ghosts()) {
    if (ghosts_.empty()) return;
    shift_ = int(std::bit_width(std::uint64_t(ghosts_.back() - ghosts_.front()) / ghosts_.size()));
    starts_.resize(bucket_of(ghosts_.back()) + 2);
    for (const std::int64_t ghost : ghosts_) ++starts_[bucket_of(ghost) + 1];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  /// The index must be one of the ghosts.
  std::int32_t ghost_of(std::int64_t index) const {
    const std::size_t bucket = bucket_of(index);
    const auto first = ghosts_.begin();
    return std::int32_t(
        std::lower_bound(first + starts_[bucket], first + starts_[bucket + 1], index) - first);
  }
  /// The index must be in the window.
  std::int32_t place_of(std::int64_t index) const {
    return std::int32_t(numbering_.owns_index(index) ? numbering_.place_of(index)
                                                     : numbering_.place_of_ghost(ghost_of(index)));
  }

 private:
  std::size_t bucket_of(std::int64_t index) const {
    return std::uint64_t(index - ghosts_.front()) >> shift_;
  }

  skeleton::Numbering numbering_;
  std::span<const std::int64_t> ghosts_;
  int shift_ = 0;
  std::vector<std::int32_t> starts_;
};

}  // namespace kiln::detail
