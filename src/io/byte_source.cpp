#include "io/byte_source.hpp"

#include <utility>

#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

using namespace std::string_view_literals;

/// How such a file starts, and what it is.
constexpr std::pair<std::string_view, const char*> other_kinds[] = {
    {"BZh", "packed with bzip2"},
    {"\xfd"
     "7zXZ",
     "packed with xz"},
    {"\x5d\0\0"sv, "packed with lzma"},
    {"\x28\xb5\x2f\xfd", "packed with zstd"},
    {"\x04\x22\x4d\x18", "packed with lz4"},
    {"\x1f\x9d", "packed with compress"},
    {"\x1f\x8b", "packed with gzip twice"},
    {"PK\3\4", "a zip archive"},
    {"7z\xbc\xaf", "a 7z archive"},
    {"Rar!", "a rar archive"},
};

}  // namespace

ByteSource::ByteSource(const std::string& path)
    : name_(path), file_(path), peeked_(file_.read(Archive::block)) {
  if (Archive::starts_with(peeked_)) {
    archive_.emplace(file_, path, std::exchange(peeked_, {}));
    name_ += "(" + archive_->member() + ")";
  }
  for (const auto& [start, kind] : other_kinds) {
    if (peeked_.starts_with(start))
      file_.refuse(text_of("the file is ", kind,
                           "; kiln reads plain files, gzip and tar, so unpack it first"));
  }
}

std::size_t ByteSource::read(char* to, std::size_t capacity) {
  if (archive_) return archive_->read(to, capacity);
  const std::size_t early = peeked_.copy(to, capacity);
  peeked_.erase(0, early);
  return early + file_.read(to + early, capacity - early);
}

}  // namespace kiln::detail
