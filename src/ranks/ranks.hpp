// The processes that share a matrix. This class is the plain case, a process by itself, and
// kiln-mpi derives the other. So the library has one code for both, and links no MPI.
//
// A function is called collective if all ranks must call it, in the same order.
#pragma once

#include <functional>
#include <kiln/combination.hpp>
#include <memory>
#include <span>
#include <vector>

namespace kiln::detail {

class KILN_API Ranks {
 public:
  using Work = std::function<void()>;
  struct Message {
    int rank;
    const void* data;
    std::size_t bytes;
  };

  /// It has no state, so all threads share it.
  static const std::shared_ptr<Ranks>& alone();

  Ranks() = default;
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  virtual ~Ranks() = default;

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_alone() const { return size_ == 1; }

  /// How many calls have thrown on all ranks.
  std::uint64_t failures() const { return failures_; }

  /// Calls `work`. If it throws on any rank, this throws on all. Everything collective runs within
  /// such a call.
  template <class F>
  void together(F work) {
    guard(std::ref(work), true);
  }
  /// The same with one message less, for work that ends in a reduction.
  template <class F>
  void guarded(F work) {
    guard(std::ref(work), false);
  }

  /// Calls `meanwhile`, if there is one, while the messages travel. Those between two ranks arrive
  /// in order, and empty ones are left out.
  virtual void exchange(std::span<const Message> /*sends*/, std::span<const Message> /*receives*/,
                        const Work& meanwhile) {
    if (meanwhile) meanwhile();
  }
  /// Leaves the same bits on every rank.
  virtual void reduce(void* /*data*/, std::size_t /*bytes*/, Combination /*combination*/) {}
  /// Gives `counts[k]` to rank k, and returns what each rank gave to this one.
  virtual std::vector<std::uint64_t> trade_counts(const std::vector<std::uint64_t>& counts) {
    return counts;
  }
  /// Whether a message may lie in a GPU's memory.
  virtual bool takes_device_memory() const { return false; }

  /// Gives all ranks the bytes of rank 0.
  void broadcast(void* data, std::size_t bytes);
  /// Returns once every rank has come this far.
  void agree();

 protected:
  virtual void guard(const Work& work, bool /*ends_in_agreement*/) { work(); }

  int rank_ = 0;
  int size_ = 1;
  std::uint64_t failures_ = 0;
};

}  // namespace kiln::detail
