// The bytes of a file, gunzipped if need be.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

struct gzFile_s;

namespace kiln::detail {

class UnpackedFile {
 public:
  explicit UnpackedFile(const std::string& path);

  /// Fills as much of the buffer as it can; less only at the end.
  std::size_t read(char* to, std::size_t capacity);
  std::string read(std::size_t most);
  /// Returns how many bytes there were.
  std::uint64_t skip(std::uint64_t bytes);
  /// False for a pipe.
  bool rewind();

  /// So many bytes held something. Only the rest count against the limit on expansion.
  void vouch_for(std::uint64_t bytes) { vouched_ += bytes; }

  [[noreturn]] void refuse(const std::string& cause) const;

 private:
  struct Closer {
    void operator()(gzFile_s* file) const;
  };

  std::string path_;
  std::unique_ptr<gzFile_s, Closer> file_;
  std::uint64_t expanded_ = 0;
  std::uint64_t vouched_;
};

}  // namespace kiln::detail
