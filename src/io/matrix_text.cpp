#include "io/matrix_text.hpp"

#include <algorithm>
#include <utility>

#include "runtime/fail.hpp"

namespace kiln::detail {

MatrixText::MatrixText(const std::string& path, std::uint64_t most_rows, int threads)
    : source_(path),
      most_size_(std::max(2 * longest_line, 4 * stretch_bytes * std::min(threads, 16))) {
  read_header(most_rows);
}

MatrixText::~MatrixText() = default;

void MatrixText::count_entries(std::uint64_t entries) {
  constexpr std::uint64_t bytes_per_entry = 128;  // More than the line of any entry takes.
  source_.vouch_for(entries * bytes_per_entry);
}

std::string_view MatrixText::next() {
  return after_header_.empty() ? fill(buffers_[turn_ ^= 1]) : std::exchange(after_header_, {});
}

std::string_view MatrixText::fill(std::vector<char>& buffer) {
  size_ = std::min(4 * size_, most_size_);
  buffer.resize(std::max(buffer.size(), unfinished_.size() + size_));
  const std::size_t kept = unfinished_.copy(buffer.data(), unfinished_.size());
  const std::size_t fresh = source_.read(buffer.data() + kept, size_);
  const std::string_view text(buffer.data(), kept + fresh);
  std::size_t whole = fresh < size_ ? text.size() : text.rfind('\n') + 1;
  if (text.size() - whole > longest_line) whole = text.size();  // Line refuses it.
  unfinished_ = text.substr(whole);
  return whole > 0 || text.empty() ? text.substr(0, whole) : fill(buffer);
}

void MatrixText::read_header(std::uint64_t most_rows) {
  std::string_view text = next();
  std::uint64_t lines = 0;
  try {
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
      throw LineError{"the file is UTF-16; save it as UTF-8 or ASCII"};
    for (bool has_banner = false; header_.size_line == 0; text = text.empty() ? next() : text) {
      if (text.empty())
        throw LineError{has_banner ? "the file ends before its size line" : "the file is empty"};
      ++lines;
      Line line(text);
      if (has_banner ? line.is_done() : Line(line).word().empty()) continue;
      if (has_banner) header_.read_sizes(line, most_rows);
      else header_.read_banner(line);
      header_.size_line = has_banner ? lines : 0;
      has_banner = true;
    }
  } catch (const LineError& mistake) {
    fail(name(), ":", std::max<std::uint64_t>(lines, 1), ": ", mistake.cause);
  }
  after_header_ = text;
}

}  // namespace kiln::detail
