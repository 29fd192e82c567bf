#include "io/byte_source.hpp"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

constexpr std::size_t block = 512;

// Matrices compress about 3 to 30 times, a dense array of zeros 1000 times. Beyond this much text,
// a ratio like that is taken for an archive that never ends.
constexpr std::uint64_t unchecked_bytes = std::uint64_t{64} << 20;
constexpr std::uint64_t most_expansion = 200;

bool is_tar_header(std::string_view header) {
  return header.size() == block && header.substr(257, 5) == "ustar";
}

std::string field(std::string_view header, std::size_t offset, std::size_t size) {
  const std::string_view text = header.substr(offset, size);
  return std::string(text.substr(0, text.find('\0')));
}

/// In octal, or beyond 8 GB in base 256.
std::uint64_t member_size(std::string_view header) {
  const bool binary = (header[124] & 0x80) != 0;
  std::uint64_t size = 0;
  for (const char c : binary ? header.substr(129, 7) : header.substr(124, 12)) {
    if (binary) size = size << 8 | static_cast<unsigned char>(c);
    else if (c >= '0' && c <= '7') size = size * 8 + (c - '0');
  }
  return size;
}

/// The collection keeps a matrix as NAME/NAME.mtx, beside others such as NAME/NAME_b.mtx.
bool is_the_matrix(std::string_view path) {
  if (path.starts_with("./")) path.remove_prefix(2);
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return path.ends_with(".mtx") && !path.starts_with("._");
  const std::string_view folders = path.substr(0, slash);
  return path.substr(slash + 1) == join(folders.substr(folders.rfind('/') + 1), ".mtx");
}

}  // namespace

void ByteSource::Closer::operator()(gzFile_s* file) const { gzclose(file); }

ByteSource::ByteSource(const std::string& path) : name_(path), file_(gzopen(path.c_str(), "rbe")) {
  if (!file_) refuse(join("cannot be opened: ", std::strerror(errno)));
  gzbuffer(file_.get(), 1 << 17);
  std::string start(block, '\0');
  start.resize(read_file(start.data(), block));
  if (is_tar_header(start)) find_member(start);
  else peeked_ = start;
}

void ByteSource::refuse(const std::string& cause) const { fail(name_, ": ", cause); }

std::size_t ByteSource::read_file(char* to, std::size_t capacity) {
  const std::size_t count = gzfread(to, 1, capacity, file_.get());
  const int system_error = errno;
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) refuse(join("cannot be read: ", std::strerror(system_error)));
  if (status == Z_BUF_ERROR) refuse("the gzip stream is cut off; download or copy the file again");
  if (status != Z_OK) refuse("the gzip stream is damaged; download or copy the file again");
  expanded_ += count;
  if (expanded_ > unchecked_bytes && gzdirect(file_.get()) == 0) {
    const auto stored = gzoffset(file_.get());
    if (stored > 0 && expanded_ / most_expansion > static_cast<std::uint64_t>(stored)) {
      refuse(join("it expands more than ", most_expansion,
                  " times; if it really is a matrix, unpack it first"));
    }
  }
  return count;
}

void ByteSource::skip(std::uint64_t bytes) {
  std::vector<char> ignored(std::min<std::uint64_t>(bytes, 1 << 16));
  for (std::size_t count = 0; bytes > 0; bytes -= count) {
    count = read_file(ignored.data(), std::min<std::uint64_t>(bytes, ignored.size()));
    if (count == 0) refuse("the archive is cut off; download or copy the file again");
  }
}

void ByteSource::find_member(std::string header) {
  std::string long_name;
  while (is_tar_header(header)) {
    const std::uint64_t size = member_size(header);
    const char kind = header[156];
    const std::string prefix = header[262] == '\0' ? field(header, 345, 155) : "";
    const std::string path = !long_name.empty()
                                 ? std::exchange(long_name, {})
                                 : (prefix.empty() ? "" : prefix + "/") + field(header, 0, 100);
    if ((kind == '0' || kind == '\0') && is_the_matrix(path)) {
      name_ += "(" + path + ")";
      member_left_ = size;
      in_archive_ = true;
      return;
    }
    std::uint64_t padded = (size + block - 1) / block * block;
    if (kind == 'L' && padded <= 8 * block) {  // GNU tar: this member is the name of the next.
      long_name.resize(padded);
      read_file(long_name.data(), std::exchange(padded, 0));
      long_name = field(long_name, 0, long_name.size());
    }
    skip(padded);
    header.resize(read_file(header.data(), block));
  }
  refuse("the archive holds no NAME/NAME.mtx and no .mtx at its top; unpack it and name the file");
}

std::size_t ByteSource::read(char* to, std::size_t capacity) {
  if (!in_archive_) {
    const std::size_t early = peeked_.copy(to, capacity);
    peeked_.erase(0, early);
    return early + read_file(to + early, capacity - early);
  }
  const std::size_t wanted = std::min<std::uint64_t>(capacity, member_left_);
  if (read_file(to, wanted) < wanted)
    refuse("the archive is cut off; download or copy the file again");
  member_left_ -= wanted;
  // gzip's checksum stands at the very end, and only it shows that the member was intact.
  for (std::vector<char> rest(member_left_ == 0 ? 1 << 16 : 0);
       !rest.empty() && read_file(rest.data(), rest.size()) > 0;) {
  }
  return wanted;
}

}  // namespace kiln::detail
