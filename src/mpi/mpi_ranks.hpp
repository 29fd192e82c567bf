#pragma once

#include <mpi.h>

#include "mpi/node.hpp"
#include "ranks/collectives.hpp"

namespace kiln::detail {

class MpiRanks final : public Ranks {
 public:
  /// Collective the first time. From then on `comm` keeps the result, as an attribute.
  static std::shared_ptr<MpiRanks> of(MPI_Comm comm);

  MpiRanks(MPI_Comm duplicate, Node node);
  ~MpiRanks() override;

  const Node& node() const { return node_; }

  void exchange(std::span<const Message> sends, std::span<const Message> receives,
                const Work& meanwhile) override;
  /// It takes about log2(size) messages from each rank.
  void reduce(void* data, std::size_t bytes, Combination combination) override;
  std::vector<std::uint64_t> trade_counts(const std::vector<std::uint64_t>& counts) override;
  bool takes_device_memory() const override { return mpi_takes_device_memory(); }

 private:
  struct Request {
    MPI_Request handle;
    bool receives;
  };

  static void require_mpi();
  void guard(const Work& work, bool ends_in_agreement) override;
  MPI_Status complete(MPI_Request& request) const;
  void post(const Message& message, bool receives);
  /// Unwinds this rank, since another has failed.
  [[noreturn]] void abandon();
  void give_up() noexcept;
  [[noreturn]] void throw_on_all();

  MPI_Comm comm_;
  Node node_;
  std::vector<Request> requests_;  ///< Of the one exchange that is under way.
  std::vector<char> operand_;      ///< Of a reduction.
  bool is_guarded_ = false;
  bool has_given_up_ = false;
  bool is_abandoning_ = false;  ///< Python may turn that exception into one of its own.
  int others_given_up_ = 0;
};

}  // namespace kiln::detail
