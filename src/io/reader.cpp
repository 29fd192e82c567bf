// Reads a Matrix Market file in blocks, each parsed by all threads while one of them reads the
// next. Memory follows what the file really holds, never what its header claims.
#include <algorithm>
#include <cmath>
#include <kiln/matrix_market.hpp>
#include <optional>

#include "io/byte_source.hpp"
#include "io/parallel.hpp"
#include "io/triplets.hpp"
#include "runtime/environment.hpp"
#include "runtime/fail.hpp"

namespace kiln {
namespace detail {
namespace {

constexpr std::size_t stretch_bytes = 256 << 10;
/// Row offsets take memory even for empty rows, so their number must bear some relation to the
/// entries.
constexpr std::uint64_t rows_on_trust = 1 << 28;
constexpr std::uint64_t rows_per_entry = 64;
/// More than the line of any entry takes.
constexpr std::uint64_t bytes_per_entry = 128;

/// Whole lines of the file, a block at a time.
class Blocks {
 public:
  explicit Blocks(const std::string& path) : source_(path) {}
  const std::string& name() const { return source_.name(); }
  void count_entries(std::uint64_t entries) { source_.vouch_for(entries * bytes_per_entry); }

  /// Empty at the end. It stays valid during the next call, but not the one after.
  std::string_view next() { return fill(buffers_[turn_ ^= 1]); }

 private:
  std::string_view fill(std::vector<char>& buffer) {
    size_ = std::min(4 * size_,
                     std::max(2 * longest_line, 4 * stretch_bytes * std::min(cpu_threads(), 16)));
    buffer.resize(std::max(buffer.size(), unfinished_.size() + size_));
    const std::size_t kept = unfinished_.copy(buffer.data(), unfinished_.size());
    const std::size_t fresh = source_.read(buffer.data() + kept, size_);
    const std::string_view text(buffer.data(), kept + fresh);
    std::size_t whole = fresh < size_ ? text.size() : text.rfind('\n') + 1;
    if (text.size() - whole > longest_line) whole = text.size();  // Line refuses it.
    unfinished_ = text.substr(whole);
    return whole > 0 || text.empty() ? text.substr(0, whole) : fill(buffer);
  }

  ByteSource source_;
  std::vector<char> buffers_[2];
  int turn_ = 0;
  std::size_t size_ = 16 << 10;
  std::string unfinished_;
};

/// At most one too many. Counting in bytes lets the loop handle a whole vector of characters at a
/// time.
std::size_t count_lines(std::string_view text) {
  std::size_t lines = 1;
  for (std::size_t first = 0; first < text.size(); first += 240) {
    std::uint8_t ends = 0;
    for (const char c : text.substr(first, 240)) ends += c == '\n' ? 1 : 0;
    lines += ends;
  }
  return lines;
}

template <class T>
struct Stretch {
  std::string_view text;
  std::vector<Triplet<T>> entries{};
  std::uint64_t lines = 0;
  std::optional<LineError> error{};

  /// Stops at the first mistake, or at the entry after `most`. `lines` then counts up to that line.
  void parse(const Header& header, std::uint64_t most) {
    std::vector<Triplet<T>> parsed;
    parsed.reserve(count_lines(text));
    std::uint64_t line_count = 0;
    try {
      for (std::string_view rest = text; !rest.empty();) {
        ++line_count;
        Line line(rest);
        if (line.is_done()) continue;
        if (parsed.size() == most)
          throw LineError{join("too many entries: the header announces ", header.entries)};
        parsed.push_back(read_entry(header, line));
      }
    } catch (LineError& mistake) {
      error = std::move(mistake);
    }
    if (parsed.size() < parsed.capacity() / 2) parsed.shrink_to_fit();
    entries = std::move(parsed);
    lines = line_count;
  }

  static std::int32_t read_index(Line& line, const char* what, std::uint64_t size) {
    const std::uint64_t index = line.count(what);
    if (index - 1 >= size)
      throw LineError{
          join("the ", what, " ", index, " is out of range; indices run from 1 to ", size)};
    return static_cast<std::int32_t>(index - 1);
  }

  static Triplet<T> read_entry(const Header& header, Line& line) {
    Triplet<T> entry{0, 0, 1};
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
            join("the value ", value, " is too large for a float; read the file as double")};
    }
    if (header.symmetry == Symmetry::skew && !header.is_array && entry.row == entry.column &&
        entry.value != 0)
      throw LineError{"the banner says skew-symmetric, but this diagonal entry is not zero"};
    line.expect_end();
    return entry;
  }
};

template <class T>
class Reader {
 public:
  explicit Reader(const std::string& path) : blocks_(path) {}

  CsrMatrix<T> read() {
    for (std::string_view block = read_header(); !block.empty();) block = read_block(block);
    if (entries_ < header_.entries)
      refuse(join("too few entries: the header announces ", header_.entries,
                  ", but the file ends after ", entries_));
    if (header_.rows > rows_on_trust + rows_per_entry * entries_) {
      line_ = size_line_;
      refuse(join(header_.rows, " rows are too many for ", entries_, " entries; kiln reads up to ",
                  rows_on_trust, " rows, and ", rows_per_entry, " more for each entry"));
    }
    if (header_.is_array) number_array_entries();
    else if (header_.symmetry != Symmetry::general) refuse_mirrored_entries();
    return assemble(header_, std::move(pieces_));
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    fail(blocks_.name(), ":", std::max<std::uint64_t>(line_, 1), ": ", cause);
  }

  /// Returns the first text after the size line.
  std::string_view read_header() {
    std::string_view text = blocks_.next();
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
      refuse("the file is UTF-16; save it as UTF-8 or ASCII");
    try {
      for (bool has_banner = false; size_line_ == 0; text = text.empty() ? blocks_.next() : text) {
        if (text.empty())
          refuse(has_banner ? "the file ends before its size line" : "the file is empty");
        ++line_;
        Line line(text);
        if (has_banner ? line.is_done() : Line(line).word().empty()) continue;
        if (has_banner) header_.read_sizes(line);
        else header_.read_banner(line);
        size_line_ = has_banner ? line_ : 0;
        has_banner = true;
      }
    } catch (const LineError& mistake) {
      refuse(mistake.cause);
    }
    return text;
  }

  /// Returns the next block.
  std::string_view read_block(std::string_view block) {
    const int threads = threads_for(block.size() / 4);
    std::vector<Stretch<T>> stretches;
    while (!block.empty()) {
      const std::size_t length = std::min(block.find('\n', stretch_bytes), block.size() - 1) + 1;
      stretches.push_back({block.substr(0, length)});
      block.remove_prefix(length);
    }
    in_parallel(threads, stretches.size() + 1, [&](std::size_t k) {
      if (k == 0) block = blocks_.next();
      else stretches[k - 1].parse(header_, highest<std::uint64_t>);
    });
    for (Stretch<T>& stretch : stretches) {
      const std::uint64_t left = header_.entries - entries_;
      if (stretch.entries.size() + (stretch.error ? 1 : 0) > left) stretch.parse(header_, left);
      line_ += stretch.lines;
      if (stretch.error) refuse(stretch.error->cause);
      entries_ += stretch.entries.size();
      blocks_.count_entries(stretch.entries.size());
      pieces_.push_back(std::move(stretch.entries));
    }
    return block;
  }

  void refuse_mirrored_entries() const {
    if (const auto twice = listed_with_its_mirror(pieces_)) {
      const auto [row, column] = *twice;
      fail(blocks_.name(),
           ": the banner says that only one triangle is listed, but there are both (", row + 1,
           ", ", column + 1, ") and (", column + 1, ", ", row + 1,
           "); if the whole matrix is listed, the banner should say general");
    }
  }

  /// An array lists its columns in turn; a symmetric one from the diagonal down.
  void number_array_entries() {
    const std::int32_t below = header_.symmetry == Symmetry::skew ? 1 : 0;
    std::int32_t row = below;
    std::int32_t column = 0;
    for (auto& piece : pieces_) {
      for (Triplet<T>& entry : piece) {
        entry.row = row;
        entry.column = column;
        if (static_cast<std::uint64_t>(++row) < header_.rows) continue;
        ++column;
        row = header_.symmetry == Symmetry::general ? 0 : column + below;
      }
    }
  }

  Blocks blocks_;
  Header header_;
  Triplets<T> pieces_;
  std::uint64_t line_ = 0;
  std::uint64_t size_line_ = 0;
  std::uint64_t entries_ = 0;
};

template <class Read>
auto within_memory(const std::string& path, Read read) {
  try {
    return read();
  } catch (const std::bad_alloc&) {
    fail(path, ": out of memory; reading takes up to three times the size of the finished matrix");
  }
}

}  // namespace
}  // namespace detail

template <class T>
CsrMatrix<T> read_matrix_market(const std::string& path) {
  return detail::within_memory(path, [&] { return detail::Reader<T>(path).read(); });
}

template <class T>
std::vector<T> read_matrix_market_vector(const std::string& path) {
  const CsrMatrix<T> csr = read_matrix_market<T>(path);
  if (csr.rows != 1 && csr.cols != 1)
    detail::fail(path, ": a vector has one column or one row, but this is ", csr.rows, " by ",
                 csr.cols);
  if (csr.cols > detail::rows_on_trust + detail::rows_per_entry * csr.nnz()) {
    detail::fail(path, ": a length of ", csr.cols, " is too great for ", csr.nnz(), " entries");
  }
  return detail::within_memory(path, [&] {
    std::vector<T> dense(csr.rows * csr.cols);
    for (std::size_t r = 0; r < csr.rows; ++r) {
      for (auto e = csr.row_offsets[r]; e < csr.row_offsets[r + 1]; ++e)
        dense[r + csr.columns[e]] = csr.values[e];
    }
    return dense;
  });
}

template CsrMatrix<float> read_matrix_market(const std::string&);
template CsrMatrix<double> read_matrix_market(const std::string&);
template std::vector<float> read_matrix_market_vector(const std::string&);
template std::vector<double> read_matrix_market_vector(const std::string&);

}  // namespace kiln
