// The bytes of a matrix file, whether it is plain, gzipped, or a member of a tar archive.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

struct gzFile_s;

namespace kiln::detail {

class ByteSource {
 public:
  /// The kind of file is told from its content, not its name.
  explicit ByteSource(const std::string& path);

  /// Fills as much of the buffer as it can; less only at the end.
  std::size_t read(char* to, std::size_t capacity);

  /// The path, and the member if it is an archive.
  const std::string& name() const { return name_; }

 private:
  struct Closer {
    void operator()(gzFile_s* file) const;
  };

  std::size_t read_file(char* to, std::size_t capacity);
  void skip(std::uint64_t bytes);
  void find_member(std::string header);
  [[noreturn]] void refuse(const std::string& cause) const;

  std::string name_;
  std::unique_ptr<gzFile_s, Closer> file_;
  std::string peeked_;
  std::uint64_t expanded_ = 0;
  std::uint64_t member_left_ = 0;
  bool in_archive_ = false;
};

}  // namespace kiln::detail
