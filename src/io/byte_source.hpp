// The bytes of a matrix file, whether it is plain, gzipped, or a member of a tar archive.
#pragma once

#include "io/archive.hpp"

namespace kiln::detail {

class ByteSource {
 public:
  /// The kind of file is told from its content, not its name.
  explicit ByteSource(const std::string& path);
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;

  /// Fills as much of the buffer as it can; less only at the end.
  std::size_t read(char* to, std::size_t capacity);
  void vouch_for(std::uint64_t bytes) { file_.vouch_for(bytes); }

  /// The path, and the member if it is an archive.
  const std::string& name() const { return name_; }

 private:
  std::string name_;
  UnpackedFile file_;
  std::optional<Archive> archive_;
  std::string peeked_;
};

}  // namespace kiln::detail
