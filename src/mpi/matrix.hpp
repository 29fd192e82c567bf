// The inside of an `mpi::SparseMatrix`.
#pragma once

#include <kiln/mpi.hpp>

#include "mpi/mpi_ranks.hpp"
#include "mpi/route.hpp"
#include "ranks/split_matrix.hpp"

namespace kiln::detail {

template <class T>
struct RankMatrix {
  static RankMatrix& of(const mpi::SparseMatrix<T>& matrix) { return *matrix.state_; }

  /// Runs `make(ranks, device)`, which gives one of these, on all ranks together.
  template <class Make>
  static mpi::SparseMatrix<T> build(MPI_Comm comm, std::optional<Device> given, Make make) {
    const auto ranks = MpiRanks::of(comm);
    std::shared_ptr<RankMatrix> matrix;
    ranks->together([&] {
      const Device device = given ? *given : ranks->node().device();
      // Else their scalars could round differently, and the ranks stop at different iterations.
      require_same(*ranks, "the kind of device", device == Device::cpu() ? "the CPU" : "a GPU");
      matrix = std::make_shared<RankMatrix>(make(ranks, device));
    });
    return mpi::SparseMatrix<T>(std::move(matrix));
  }

  Ranks& ranks() const { return split->ranks(); }

  SharedMatrix<T> split;
  // What `replace_values` needs.
  bool is_replaceable;
  std::size_t given;                  ///< The values that this rank takes, after any route.
  DeviceVec<std::int64_t> of_border;  ///< As in a `Share`.
  std::optional<Route> route{};       ///< Of triplets.

  Queue queue{split->device()};  ///< For the product that names none.
};

}  // namespace kiln::detail
