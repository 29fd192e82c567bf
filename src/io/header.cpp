#include "io/header.hpp"

#include <algorithm>
#include <initializer_list>
#include <limits>

#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

std::string lower(std::string_view word) {
  std::string text(word);
  std::transform(text.begin(), text.end(), text.begin(),
                 [](char c) { return c >= 'A' && c <= 'Z' ? char(c - 'A' + 'a') : c; });
  return text;
}

std::string one_of(std::string_view word, const char* what,
                   std::initializer_list<std::string_view> valid) {
  std::string text = lower(word);
  if (std::find(valid.begin(), valid.end(), text) != valid.end()) return text;
  if (text == "complex")
    throw LineError{"the matrix is complex; kiln reads real, integer and pattern matrices"};
  std::string list;
  for (const std::string_view choice : valid) list += text_of(list.empty() ? "" : ", ", choice);
  throw LineError{text_of("the banner's ", what, " is ", word.empty() ? "missing" : quoted(word),
                          "; expected one of ", list)};
}

}  // namespace

void Header::read_banner(Line line) {
  const std::string_view first = line.word();
  const std::string mark = lower(first);
  if (mark.starts_with('<'))
    throw LineError{"this is an HTML page, not a Matrix Market file; the download probably failed"};
  if (mark != "%%matrixmarket" && mark != "%matrixmarket") {
    throw LineError{
        text_of("a Matrix Market file starts with the banner %%MatrixMarket, not ", quoted(first))};
  }
  is_vector = one_of(line.word(), "object", {"matrix", "vector"}) == "vector";
  is_array = one_of(line.word(), "format", {"coordinate", "array"}) == "array";
  const std::string field = one_of(
      line.word(), "field", {"real", "double", "float", "integer", "unsigned-integer", "pattern"});
  const std::string kind =
      one_of(line.word(), "symmetry", {"general", "symmetric", "skew-symmetric", "hermitian"});
  is_pattern = field == "pattern";
  is_integer = field.ends_with("integer");
  symmetry = kind == "general"          ? Symmetry::general
             : kind == "skew-symmetric" ? Symmetry::skew
                                        : Symmetry::symmetric;
  if (is_vector && symmetry != Symmetry::general)
    throw LineError{text_of("a vector cannot be ", kind)};
  if (is_array && is_pattern) throw LineError{"an array cannot be a pattern"};
}

void Header::read_sizes(Line line, std::uint64_t most) {
  if (is_array) most = std::numeric_limits<std::int32_t>::max();  // Its entries must be countable.
  rows = line.count("number of rows");
  cols = is_vector ? 1 : line.count("number of columns");
  if (!is_array) entries = line.count("number of entries");
  line.expect_end();
  if (rows > most || cols > most)
    throw LineError{text_of("the matrix is ", rows, " by ", cols, "; kiln takes at most ", most,
                            " rows and columns")};
  if (symmetry != Symmetry::general && rows != cols)
    throw LineError{text_of("a symmetric matrix must be square, not ", rows, " by ", cols)};
  if (is_array) {
    entries = symmetry == Symmetry::general
                  ? rows * cols
                  : rows * (rows + 1) / 2 - (symmetry == Symmetry::skew ? rows : 0);
  }
}

}  // namespace kiln::detail
