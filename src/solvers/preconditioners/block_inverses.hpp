#pragma once

#include "solvers/preconditioners/dense_blocks.hpp"
#include "solvers/preconditioners/factors.hpp"

namespace kiln::detail {

/// The inverses of the blocks on a matrix's diagonal. See dense_blocks.hpp.
struct BlockInverses {
  /// Runs where the matrix is. `Invert` is one of `InvertBlocksOf`.
  template <class Invert>
  static BlockInverses of(const Entries& a, int size, View<const double> magnitudes,
                          double tolerance) {
    const std::size_t count = blocks_for(a.rows(), size);
    auto work = DeviceVec<double>::uninitialized(count * size * size, a.device());
    auto inverses = DeviceVec<double>::uninitialized(work.size(), a.device());
    for_each_index(a.device(), count,
                   Invert{rows_of(a), abi::i64(a.rows()), size, magnitudes.data(), tolerance,
                          work.data(), inverses.data()},
                   8UL * size * size * size);
    return {size, std::move(inverses)};
  }

  template <class T>
  void multiply(Queue& queue, View<const T> x, View<T> y) const {
    QueueState& on = queue_on(&queue, x.device(), "apply");
    on.note(inverses.view(), Use::read);
    on.note(x, Use::read);
    on.note(y, Use::write);
    run_step(
        on, x.size(),
        skeleton::MultiplyBlocks<T>{inverses.data(), abi::i64(x.size()), size, x.data(), y.data()},
        8UL * size);
  }

  int size = 1;
  DeviceVec<double> inverses;
};

}  // namespace kiln::detail
