// The inside of a matrix across ranks. A rank multiplies its own columns while the ghosts travel,
// and then adds the product of its border: the entries in other ranks' columns.
#pragma once

#include "ranks/halo.hpp"

namespace kiln::detail {

template <class T>
class SplitMatrix {
 public:
  /// Collective.
  SplitMatrix(std::shared_ptr<Ranks> all, Share<T> share, const SparseOptions& options,
              Device device);

  static SplitMatrix& of(const mpi::SparseMatrix<T>& matrix) { return *matrix.state_; }
  static mpi::SparseMatrix<T> handle(std::shared_ptr<SplitMatrix> state) {
    return mpi::SparseMatrix<T>(std::move(state));
  }

  /// Calls `meanwhile`, and returns the ghosts of x.
  template <class Meanwhile>
  View<const T> exchange(Queue& on, View<const T> x, Meanwhile meanwhile) {
    return {static_cast<const T*>(halo.exchange(on, x.data(), meanwhile)), border.cols(),
            own.device()};
  }
  /// Into `border_part`.
  void multiply_border(Queue& on, View<const T> ghost_values);
  void add_border_part(Queue& on, View<T> y) const {
    add_at(on, border_part.view(), border_rows.data(), y.data());
  }
  void multiply(Queue& on, View<const T> x, View<T> y);

  std::shared_ptr<Ranks> ranks;
  Split rows;
  Split cols;
  Ghosts ghosts;
  SparseMatrix<T> own;
  DeviceVec<std::int64_t> border_rows;  ///< Those that have entries there. `border` has only these.
  SparseMatrix<T> border;
  DeviceVec<T> border_part;  ///< Of a result, for each of `border_rows`.
  Halo halo;
  Queue queue;            ///< For the product that names none.
  std::uint64_t entries;  ///< Of all ranks.
};

}  // namespace kiln::detail
