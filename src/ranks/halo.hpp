// Fetches a rank's ghosts, the elements of x that it needs from others, and gives them theirs.
#pragma once

#include "mpi/share.hpp"
#include "runtime/parcel.hpp"

namespace kiln::detail {

class Halo {
 public:
  /// Collective.
  Halo(Ranks& ranks, const Split& cols, const Ghosts& ghosts, Type type, Device device);

  /// Calls `meanwhile`, which may put work on the queue, while the messages travel. The queue's
  /// later work finds the ghosts at the returned address.
  template <class Meanwhile>
  const void* exchange(Queue& queue, const void* x, Meanwhile meanwhile) {
    pack(queue, x);
    const bool on_gpu = queue.device() != Device::cpu();
    if (on_gpu) meanwhile();  // That only queues the work, and the host then serves MPI.
    Ranks::Messages messages(ranks_);
    post(messages);
    if (!on_gpu) meanwhile();
    messages.wait();
    return unpack(queue);
  }

  /// Orders work that uses the ghosts after all such work on other queues.
  template <class Work>
  void in_turn(Queue& queue, Work work) {
    queue.wait_for(side_);
    work();
    side_.wait_for(queue);
  }

 private:
  struct Neighbour {
    int rank;
    std::size_t count;
  };
  struct Plan {
    std::vector<Neighbour> sources;
    std::vector<Neighbour> targets;
    DeviceVec<std::int64_t> places;  ///< In x, of what the targets get in turn.
  };

  static Plan plan(Ranks& ranks, const Split& cols, const Ghosts& ghosts, Device device);
  void pack(Queue& queue, const void* x);
  void post(Ranks::Messages& messages);
  const void* unpack(Queue& queue);

  Ranks& ranks_;
  Type type_;
  Plan plan_;
  Parcel::Place place_;
  Parcel outgoing_;
  Parcel incoming_;
  Buffer uploaded_;  ///< The ghosts, if they come to a GPU through the host.
  Queue side_;       ///< For waits and copies that must not stand behind the rank's own product.
};

}  // namespace kiln::detail
