// Rows of a matrix on their way between ranks, which number their columns differently.
#pragma once

#include <kiln/csr.hpp>

#include "ranks/window.hpp"

namespace kiln::detail {

struct ArrivedRows {
  /// Makes the columns places of the window, or with `as_ghosts` numbers of its ghosts.
  void renumber(const Window& window, bool as_ghosts);

  CsrMatrix<double> csr;              ///< Its columns start as positions in `indices`.
  std::vector<std::int64_t> indices;  ///< Each sender's are distinct.
};

/// Sends each of `to` its run of the rows, whose columns are places of `cols`. Gives the runs of
/// `from`, one after another.
ArrivedRows send_rows(CsrMatrix<double> rows, const Window& cols,
                      std::span<const Window::Neighbour> to,
                      std::span<const Window::Neighbour> from);

}  // namespace kiln::detail
