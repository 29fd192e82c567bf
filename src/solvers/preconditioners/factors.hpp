#pragma once

#include <kiln/preconditioners.hpp>

#include "algebra/building.hpp"

namespace kiln::detail {

/// Every set-up works in double, whatever the matrix holds.
using Entries = DeviceCsr<double>;

template <class T>
Entries entries_of(const Argument& matrix) {
  return converted<double>(csr_of<T>(matrix));
}

template <class T>
class Factors {
 public:
  virtual ~Factors() = default;

  /// The vectors have been checked.
  virtual void apply(Queue& queue, View<const T> r, View<T> z) = 0;
  /// Takes new values in the same places. Gives its successor, if it cannot go on itself.
  virtual std::unique_ptr<Factors> refresh(Entries a) = 0;
};

/// The adjacent rows that have one pattern, throughout the matrix: 1 to 8.
int node_size_of(const Pattern& a);

/// Has a 1 in row i and column i / size. With a size of 1 it is the identity.
Entries grouping(std::size_t rows, int size, Device device);

/// A copy in double, on the device of a system with so many rows. `name` is for errors.
DeviceVec<double> checked_block(const Vectors& vectors, const char* name, std::size_t rows,
                                Device device);

}  // namespace kiln::detail
