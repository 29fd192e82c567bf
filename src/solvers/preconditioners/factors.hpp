#pragma once

#include <kiln/preconditioners.hpp>

#include "ranks/split_matrix.hpp"

namespace kiln::detail {

template <class T>
class Factors {
 public:
  virtual ~Factors() = default;

  /// The vectors have been checked.
  virtual void apply(Queue& queue, View<const T> r, View<T> z) = 0;
  /// Takes new values in the same places. Gives its successor, if it cannot go on itself.
  virtual std::unique_ptr<Factors> refresh(SplitCsr a) = 0;
};

/// The adjacent rows that have one pattern, throughout the matrix: 1 to 8.
int node_size_of(const SplitCsr& a);

/// Has a 1 in row i and column i / size. With a size of 1 it is the identity.
Entries grouping(std::size_t rows, int size, Device device);

/// A rank's rows of some vectors, row-major.
struct Block {
  DeviceVec<double> values;
  int count = 0;
};

/// Collective. A copy in double, on the device of a system of which this rank has so many rows.
/// `name` is for errors.
Block checked_block(Ranks& ranks, const Vectors& vectors, const char* name, std::size_t rows,
                    Device device);

}  // namespace kiln::detail
