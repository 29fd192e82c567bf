// A rank's rows in two parts: the entries in its own columns, and the border, which has those in
// other ranks' columns. A product needs the parts, and set-up code the whole rows.
#pragma once

#include "ranks/split_csr.hpp"

namespace kiln::detail {

template <class T>
struct Border {
  DeviceVec<std::int64_t> rows;  ///< Those that have entries there, from the rank's first.
  DeviceCsr<T> entries;          ///< It has only these rows, and its columns number the ghosts.
};

/// Both parts, times `scale`.
template <class T>
std::pair<DeviceCsr<T>, Border<T>> parted(const SplitCsr& a, double scale);

/// The own part's rows and columns start at the places `first_row` and `first_col` of `own`.
struct OwnPart {
  const Entries& own;
  std::size_t first_row = 0;
  std::size_t first_col = 0;
};

SplitCsr joined(const OwnPart& part, const Border<double>& border, SharedWindow rows,
                SharedWindow cols);

}  // namespace kiln::detail
