// Follows parsed stretches in the file's order, and judges them against the header.
#pragma once

#include "io/stretch.hpp"

namespace kiln::detail {

/// Row offsets take memory even for empty rows, so their number must bear some relation to the
/// entries.
constexpr std::uint64_t rows_on_trust = 1 << 28;
constexpr std::uint64_t rows_per_entry = 64;

class Tally {
 public:
  Tally(std::string name, const Header& header)
      : name_(std::move(name)), header_(header), line_(header.size_line), row_(first_row_of(0)) {}

  /// Throws the stretch's mistake, with its line. The entries of an array get their places.
  template <class T, class Index>
  std::vector<Triplet<T, Index>> take(Stretch<T, Index>& stretch) {
    if (stretch.entries.size() + (stretch.error ? 1 : 0) > left()) stretch.parse(header_, left());
    line_ += stretch.lines;
    if (stretch.error) refuse(line_, stretch.error->cause);
    entries_ += stretch.entries.size();
    for (std::size_t k = 0; header_.is_array && k < stretch.entries.size(); ++k) {
      stretch.entries[k].row = static_cast<Index>(row_);
      stretch.entries[k].column = static_cast<Index>(column_);
      advance(1);
    }
    return std::move(stretch.entries);
  }

  /// For stretches that another process takes.
  void skip(std::uint64_t lines, std::uint64_t entries) {
    entries = std::min(entries, left());
    line_ += lines;
    entries_ += entries;
    if (header_.is_array && entries > 0) advance(entries);
  }

  void finish() const {
    if (left() > 0)
      refuse(line_, text_of("too few entries: the header announces ", header_.entries,
                            ", but the file ends after ", entries_));
    if (header_.rows > rows_on_trust + rows_per_entry * entries_)
      refuse(header_.size_line, text_of(header_.rows, " rows are too many for ", entries_,
                                        " entries; kiln reads up to ", rows_on_trust, " rows, and ",
                                        rows_per_entry, " more for each entry"));
  }

  template <class T, class Index>
  void refuse_mirrored_entries(const TripletPieces<T, Index>& pieces) const {
    if (header_.is_array || header_.symmetry == Symmetry::general) return;
    if (const auto twice = listed_with_its_mirror(pieces)) {
      const auto [row, column] = *twice;
      fail(name_, ": the banner says that only one triangle is listed, but there are both (",
           row + 1, ", ", column + 1, ") and (", column + 1, ", ", row + 1,
           "); if the whole matrix is listed, the banner should say general");
    }
  }

 private:
  [[noreturn]] void refuse(std::uint64_t line, const std::string& cause) const {
    fail(name_, ":", line, ": ", cause);
  }
  std::uint64_t left() const { return header_.entries - entries_; }

  /// An array lists its columns in turn; a symmetric one from the diagonal down.
  std::uint64_t first_row_of(std::uint64_t column) const {
    if (header_.symmetry == Symmetry::general) return 0;
    return column + (header_.symmetry == Symmetry::skew ? 1 : 0);
  }
  void advance(std::uint64_t entries) {
    row_ += entries;
    while (row_ >= header_.rows && column_ < header_.cols)
      row_ = row_ - header_.rows + first_row_of(++column_);
  }

  std::string name_;
  Header header_;
  std::uint64_t line_;
  std::uint64_t entries_ = 0;
  std::uint64_t row_;  ///< Of an array's next entry.
  std::uint64_t column_ = 0;
};

}  // namespace kiln::detail
