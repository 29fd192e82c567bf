#include "io/unpacked_file.hpp"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <vector>

#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

// Beyond this much text that holds no entry, such a ratio is taken for a stream that never ends.
constexpr std::uint64_t unchecked_bytes = std::uint64_t{64} << 20;
constexpr std::uint64_t most_expansion = 200;

}  // namespace

void UnpackedFile::Closer::operator()(gzFile_s* file) const { gzclose(file); }

UnpackedFile::UnpackedFile(const std::string& path)
    : path_(path), file_(gzopen(path.c_str(), "rbe")), vouched_(unchecked_bytes) {
  if (!file_) refuse(text_of("cannot be opened: ", std::strerror(errno)));
  gzbuffer(file_.get(), 1 << 17);
}

void UnpackedFile::refuse(const std::string& cause) const { fail(path_, ": ", cause); }

std::size_t UnpackedFile::read(char* to, std::size_t capacity) {
  const std::size_t count = gzfread(to, 1, capacity, file_.get());
  const int system_error = errno;
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) refuse(text_of("cannot be read: ", std::strerror(system_error)));
  if (status == Z_BUF_ERROR) refuse("the gzip stream is cut off; download or copy the file again");
  if (status != Z_OK) refuse("the gzip stream is damaged; download or copy the file again");
  expanded_ += count;
  if (expanded_ > vouched_ && gzdirect(file_.get()) == 0) {
    const auto stored = gzoffset(file_.get());
    if (stored > 0 && expanded_ / most_expansion > static_cast<std::uint64_t>(stored)) {
      refuse(text_of(
          "it expands more than ", most_expansion,
          " times, into text that holds few entries; if it really is a matrix, unpack it first"));
    }
  }
  return count;
}

std::string UnpackedFile::read(std::size_t most) {
  std::string bytes(most, '\0');
  bytes.resize(read(bytes.data(), most));
  return bytes;
}

std::uint64_t UnpackedFile::skip(std::uint64_t bytes) {
  std::vector<char> ignored(std::min<std::uint64_t>(bytes, 1 << 16));
  std::uint64_t skipped = 0;
  for (std::size_t count = 1; skipped < bytes && count > 0; skipped += count) {
    const std::size_t wanted = std::min<std::uint64_t>(bytes - skipped, ignored.size());
    vouch_for(wanted);
    count = read(ignored.data(), wanted);
  }
  return skipped;
}

bool UnpackedFile::rewind() { return gzrewind(file_.get()) == 0; }

}  // namespace kiln::detail
