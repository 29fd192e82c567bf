// Sparse algebra across ranks, for set-up code. Every function here is collective. For a process by
// itself each is the plain operation.
//
// A rank holds its rows as an ordinary sorted CSR, whose rows and columns are places of two
// windows. The rows of ghosts are empty. A square matrix has one window for both, so a row step
// runs on it as on a whole matrix, and its results only need sharing afterwards.
#pragma once

#include "algebra/product/plan.hpp"
#include "ranks/window.hpp"

namespace kiln::detail {

/// Every set-up works in double, whatever the matrix holds.
using Entries = DeviceCsr<double>;

struct SplitCsr {
  Ranks& ranks() const { return rows->ranks(); }
  Device device() const { return local.device(); }
  const Pattern& pattern() const { return *local.pattern(); }
  std::size_t total_rows() const { return rows->split().total(); }
  std::size_t total_cols() const { return cols->split().total(); }
  std::size_t total_entries() const;
  /// Another matrix in the same windows.
  SplitCsr with(Entries other) const { return {std::move(other), rows, cols}; }

  Entries local;
  SharedWindow rows, cols;
};

/// The same matrix in other windows, which must hold its columns and split its rows as before.
SplitCsr in_windows(SplitCsr a, SharedWindow rows, SharedWindow cols);
/// With its columns split anew, and no ghost among them that it does not use.
SplitCsr with_columns(SplitCsr a, const Split& cols);
/// A square matrix, with one window for its rows and columns.
SplitCsr squared(SplitCsr a);

SplitCsr transposed(const SplitCsr& a);

/// A B, unless it has more entries than `most`. A rank fetches the rows of B that its own rows of A
/// name, so each entry is added up by one rank, in the order that one process takes.
std::optional<SplitCsr> product_within(std::size_t most, const SplitCsr& a, SplitCsr b,
                                       Runs runs = {}, KnownProduct* known = nullptr);
/// The numeric phase alone.
SplitCsr product_again(const KnownProduct& known, const SplitCsr& a, SplitCsr b);

SplitCsr identity(const Split& rows, const Split& cols, Device device);
/// With its rows split anew.
SplitCsr moved(SplitCsr a, const Split& rows);
/// The same for a row-major block of vectors.
DeviceVec<double> moved(DeviceVec<double> block, int width, const Split& from, const Split& to,
                        Device device);

}  // namespace kiln::detail
