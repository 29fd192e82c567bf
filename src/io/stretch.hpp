// Whole lines of entries, which one thread parses without knowing where in the file they stand.
#pragma once

#include <cmath>

#include "io/matrix_text.hpp"
#include "io/triplets.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {

/// At most one too many. Counting in bytes lets the loop handle a whole vector of characters at a
/// time.
inline std::size_t count_lines(std::string_view text) {
  std::size_t lines = 1;
  for (std::size_t first = 0; first < text.size(); first += 240) {
    std::uint8_t ends = 0;
    for (const char c : text.substr(first, 240)) ends += c == '\n' ? 1 : 0;
    lines += ends;
  }
  return lines;
}

template <class T, class Index>
struct Stretch {
  std::string_view text;
  std::vector<Triplet<T, Index>> entries{};
  std::uint64_t lines = 0;
  std::optional<LineError> error{};

  /// Stops at the first mistake, or at the entry after `most`. `lines` then counts up to that line.
  void parse(const Header& header, std::uint64_t most) {
    std::vector<Triplet<T, Index>> parsed;
    parsed.reserve(count_lines(text));
    std::uint64_t line_count = 0;
    try {
      for (std::string_view rest = text; !rest.empty();) {
        ++line_count;
        Line line(rest);
        if (line.is_done()) continue;
        if (parsed.size() == most)
          throw LineError{text_of("too many entries: the header announces ", header.entries)};
        parsed.push_back(read_entry(header, line));
      }
    } catch (LineError& mistake) {
      error = std::move(mistake);
    }
    if (parsed.size() < parsed.capacity() / 2) parsed.shrink_to_fit();
    entries = std::move(parsed);
    lines = line_count;
  }

  static Index read_index(Line& line, const char* what, std::uint64_t size) {
    const std::uint64_t index = line.count(what);
    if (index - 1 >= size)
      throw LineError{
          text_of("the ", what, " ", index, " is out of range; indices run from 1 to ", size)};
    return static_cast<Index>(index - 1);
  }

  static Triplet<T, Index> read_entry(const Header& header, Line& line) {
    Triplet<T, Index> entry{0, 0, 1};
    if (!header.is_array) entry.row = read_index(line, "row index", header.rows);
    if (!header.is_array && !header.is_vector)
      entry.column = read_index(line, "column index", header.cols);
    if (!header.is_pattern) {
      const double value = line.real();
      if (header.is_integer && value != std::trunc(value))
        throw LineError{"the banner says integer, but the value is not one"};
      entry.value = static_cast<T>(value);
      if (std::isinf(entry.value) && !std::isinf(value))
        throw LineError{
            text_of("the value ", value, " is too large for a float; read the file as double")};
    }
    if (header.symmetry == Symmetry::skew && !header.is_array && entry.row == entry.column &&
        entry.value != 0)
      throw LineError{"the banner says skew-symmetric, but this diagonal entry is not zero"};
    line.expect_end();
    return entry;
  }
};

template <class T, class Index>
std::vector<Stretch<T, Index>> stretches_of(std::string_view block) {
  std::vector<Stretch<T, Index>> stretches;
  while (!block.empty()) {
    const std::size_t length = std::min(block.find('\n', stretch_bytes), block.size() - 1) + 1;
    stretches.push_back({block.substr(0, length)});
    block.remove_prefix(length);
  }
  return stretches;
}

}  // namespace kiln::detail
