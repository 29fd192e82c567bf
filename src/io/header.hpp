// The banner and the size line of a Matrix Market file.
#pragma once

#include "io/line.hpp"

namespace kiln::detail {

enum class Symmetry : std::uint8_t { general, symmetric, skew };

struct Header {
  bool is_vector = false;
  bool is_array = false;
  bool is_pattern = false;
  bool is_integer = false;
  Symmetry symmetry = Symmetry::general;
  std::uint64_t rows = 0;
  std::uint64_t cols = 0;
  std::uint64_t entries = 0;  ///< Lines of data that should follow.
  std::uint64_t size_line = 0;

  void read_banner(Line line);
  /// `most` limits the rows and columns.
  void read_sizes(Line line, std::uint64_t most);
};

}  // namespace kiln::detail
