#pragma once

#include "ranks/collectives.hpp"
#include "ranks/split.hpp"

namespace kiln::detail {

/// Takes items to the ranks that own their indices.
class Route {
 public:
  /// An item that is not `is_kept` goes nowhere.
  template <class IsKept>
  Route(const Split& split, std::span<const std::int64_t> indices, IsKept is_kept)
      : ranks_(split.ranks()), counts_(ranks_->size()), owners_(indices.size(), -1) {
    for (std::size_t k = 0; k < indices.size(); ++k) {
      if (!is_kept(k)) continue;
      owners_[k] = split.owns(indices[k]) ? ranks_->rank() : split.owner(indices[k]);
      ++counts_[owners_[k]];
    }
  }

  std::size_t size() const { return owners_.size(); }

  /// Collective. Gives this rank's items: those of rank 0 first, and each rank's in their order.
  template <class T>
  std::vector<T> deliver(std::span<const T> items) const {
    std::vector<std::vector<T>> parts(counts_.size());
    for (std::size_t rank = 0; rank < parts.size(); ++rank) parts[rank].reserve(counts_[rank]);
    for (std::size_t k = 0; k < items.size(); ++k) {
      if (owners_[k] >= 0) parts[owners_[k]].push_back(items[k]);
    }
    parts = trade(*ranks_, std::move(parts));
    std::size_t total = 0;
    for (const auto& part : parts) total += part.size();
    std::vector<T> arrived;
    arrived.reserve(total);
    for (const auto& part : parts) arrived.insert(arrived.end(), part.begin(), part.end());
    return arrived;
  }

 private:
  std::shared_ptr<Ranks> ranks_;
  std::vector<std::size_t> counts_;
  std::vector<int> owners_;
};

}  // namespace kiln::detail
