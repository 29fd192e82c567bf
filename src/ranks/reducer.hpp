#pragma once

#include <optional>

#include "ranks/collectives.hpp"
#include "runtime/parcel.hpp"

namespace kiln::detail {

/// Folds numbers that lie on a device over all ranks. Unless the rank is alone, the host waits for
/// the queue.
class Reducer {
 public:
  template <Fold Which>
  void fold(Ranks& ranks, Queue& queue, View<double> values) {
    if (ranks.is_alone()) return;
    const std::size_t count = values.size();
    if (queue.device() == Device::cpu())
      return fold_elements<Which, double>(ranks, {values.data(), count});
    if (!pinned_ || pinned_->bytes() < count * sizeof(double)) {
      queue.wait();
      pinned_.emplace(count * sizeof(double), queue.device(), Parcel::Place::host);
    }
    auto* on_host = reinterpret_cast<double*>(pinned_->data());
    gather(queue, values.data(), nullptr, View<double>(on_host, count, queue.device()));
    queue.wait();
    fold_elements<Which, double>(ranks, {on_host, count});
    gather(queue, on_host, nullptr, values);
  }

 private:
  std::optional<Parcel> pinned_;
};

}  // namespace kiln::detail
