// kiln's own duplicate of a communicator, on which no rank is left waiting when another fails.
//
// All that the ranks say to one another is a message between two of them, and none is empty. A rank
// that fails sends an empty message to every other, and then discards what it gets until it has had
// an empty one from each. A rank that gets one in the place of what it expected does the same.
// Each call ends in a reduction, which needs every rank, so none misses a failure. Afterwards no
// message is under way, and the ranks can go on.
#pragma once

#include <kiln/mpi.hpp>

#include "mpi/node.hpp"

namespace kiln::detail {

class Ranks {
 public:
  /// Collective the first time. From then on `comm` keeps the result, as an attribute.
  static std::shared_ptr<Ranks> of(MPI_Comm comm);

  explicit Ranks(MPI_Comm duplicate, Node node);
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  ~Ranks();

  int rank() const { return rank_; }
  int size() const { return size_; }
  const Node& node() const { return node_; }

  /// Calls `work`, which must end in a reduction. If it throws on any rank, this throws on all.
  template <class Work>
  void guarded(Work work) {
    require_mpi();
    if (is_guarded_) return work();  // A preconditioner may call a product.
    is_guarded_ = true;
    try {
      work();
    } catch (...) {
      is_guarded_ = false;
      throw_on_all();
    }
    is_guarded_ = false;
  }

  /// The same for any work.
  template <class Work>
  void together(Work work) {
    guarded([&] {
      work();
      agree();
    });
  }

  /// Messages under way. Their memory must outlive this, which ends them even if it is not waited
  /// for. One exists at a time.
  class Messages {
   public:
    explicit Messages(Ranks& ranks);
    Messages(const Messages&) = delete;
    Messages& operator=(const Messages&) = delete;
    ~Messages();

    void send(int to, const void* data, std::size_t bytes);
    void receive(int from, void* data, std::size_t bytes);
    void wait();

   private:
    Ranks& ranks_;
  };

  /// Leaves the same bits on every rank, after about log2(size) messages from each.
  void reduce(void* data, std::size_t bytes, Combination combination);
  /// Gives all the bytes of rank 0.
  void broadcast(void* data, std::size_t bytes);
  /// Returns once every rank has come this far.
  void agree();
  /// Gives `counts[k]` to rank k, and returns what each rank gave to this one.
  std::vector<std::uint64_t> trade_counts(const std::vector<std::uint64_t>& counts);

 private:
  struct Abandoned {};  ///< Another rank has failed.
  struct Request {
    MPI_Request handle;
    bool receives;
  };

  static void require_mpi();
  void give_up() noexcept;
  [[noreturn]] void throw_on_all();

  MPI_Comm comm_;
  int rank_ = 0;
  int size_ = 0;
  Node node_;
  std::vector<Request> requests_;
  std::vector<char> operand_;  ///< Of a reduction.
  bool is_guarded_ = false;
  bool has_given_up_ = false;
  int others_given_up_ = 0;
};

}  // namespace kiln::detail
