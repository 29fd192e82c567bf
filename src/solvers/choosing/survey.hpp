// What a few passes over a matrix tell of it.
#pragma once

#include "solvers/system.hpp"

namespace kiln::detail {

struct Traits {
  std::size_t rows;
  std::size_t entries;
  bool on_gpu;
  bool is_finite;
  bool is_symmetric;
  std::size_t zeros;    ///< On the diagonal.
  bool has_both_signs;  ///< There.
  double row_range;     ///< The largest absolute sum of a row, over the least.
  double crowding;      ///< The mean of a row's absolute sum over its diagonal: 2 for a Laplacian.
  /// A low estimate of the side of the matrix's grid. It is the lesser of two: the rows over the
  /// mean bandwidth, and one from the share of boundary rows, which do not add up to zero.
  double depth;
  bool is_anisotropic;  ///< Most rows are coupled along one direction alone.
  bool has_zero_sums;   ///< Of all rows, so that constants are in its null space.

  bool may_be_definite() const { return is_symmetric && zeros == 0 && !has_both_signs; }
  std::string described() const;
};

template <class T>
struct Survey {
  explicit Survey(System<T>& system);

  Traits traits;
  DeviceVec<T> weights;  ///< Each scales its row to an absolute sum of 1.
};

}  // namespace kiln::detail
