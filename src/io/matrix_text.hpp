// The text of a Matrix Market file: its header, and then whole lines, a block at a time.
#pragma once

#include <vector>

#include "io/byte_source.hpp"
#include "io/header.hpp"

namespace kiln::detail {

/// What one thread parses at a time.
constexpr std::size_t stretch_bytes = 256 << 10;

class KILN_API MatrixText {
 public:
  /// Reads the header. A block has work for so many threads.
  MatrixText(const std::string& path, std::uint64_t most_rows, int threads);
  ~MatrixText();

  const std::string& name() const { return source_.name(); }
  const Header& header() const { return header_; }
  void count_entries(std::uint64_t entries);

  /// Empty at the end. It stays valid during the next call, but not the one after.
  std::string_view next();

 private:
  std::string_view fill(std::vector<char>& buffer);
  void read_header(std::uint64_t most_rows);

  ByteSource source_;
  Header header_;
  std::vector<char> buffers_[2];
  int turn_ = 0;
  std::size_t size_ = 16 << 10;
  std::size_t most_size_;
  std::string unfinished_;
  std::string_view after_header_;
};

}  // namespace kiln::detail
