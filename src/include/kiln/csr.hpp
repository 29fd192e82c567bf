// Compressed sparse rows, as callers hold them. Columns may be unsorted, and duplicates are summed.
#pragma once

#include <kiln/view.hpp>

namespace kiln {

/// On the host, zero-based.
template <class T>
struct CsrMatrix {
  std::size_t rows = 0;
  std::size_t cols = 0;
  std::vector<std::int64_t> row_offsets{0};
  std::vector<std::int32_t> columns;
  std::vector<T> values;

  std::size_t nnz() const { return columns.size(); }
};

/// In the caller's own arrays on a device. Offset and Index are std::int32_t or std::int64_t.
template <class T, class Offset = std::int32_t, class Index = Offset>
struct CsrView {
  std::size_t rows = 0;
  std::size_t cols = 0;
  View<const Offset> row_offsets;
  View<const Index> columns;
  View<const T> values;
  int index_base = 0;
};

}  // namespace kiln
