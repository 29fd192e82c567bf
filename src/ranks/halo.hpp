// Fetches a rank's ghosts for each product, and gives the other ranks theirs.
#pragma once

#include "ranks/window.hpp"
#include "runtime/parcel.hpp"

namespace kiln::detail {

class Halo {
 public:
  /// Collective. The window must outlive it.
  Halo(const Window& window, Type type);

  /// Calls `meanwhile`, which may put work on the queue, while the messages travel. The queue's
  /// later work finds the ghosts at the returned address.
  KILN_API const void* exchange(Queue& queue, const void* x, const Ranks::Work& meanwhile);

  /// Orders work that uses the ghosts after all such work on other queues.
  template <class Work>
  void in_turn(Queue& queue, Work work) {
    queue.wait_for(side_);
    work();
    side_.wait_for(queue);
  }

  /// What each exchange sends.
  std::size_t messages() const { return sends_.size(); }
  std::size_t bytes() const { return outgoing_.bytes(); }

 private:
  Ranks& ranks_;
  View<const std::int64_t> places_;
  Type type_;
  Parcel::Place place_;
  Parcel outgoing_;
  Parcel incoming_;
  std::vector<Ranks::Message> sends_, receives_;
  Buffer uploaded_;  ///< The ghosts, if they come to a GPU through the host.
  Queue side_;       ///< For waits and copies that must not stand behind the rank's own product.
};

}  // namespace kiln::detail
