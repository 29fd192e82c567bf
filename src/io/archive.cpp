#include "io/archive.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <set>
#include <utility>

#include "io/line.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

using Path = std::filesystem::path;

constexpr std::size_t longest_record = 1 << 20;
constexpr const char* cut_off = "the archive is cut off; download or copy the file again";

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

std::string member_path(std::string_view header) {
  const std::string prefix = header[262] == '\0' ? field(header, 345, 155) : "";
  return (prefix.empty() ? "" : prefix + "/") + field(header, 0, 100);
}

/// What one member says of the next, where that does not fit a header.
struct Extension {
  std::optional<std::string> path;
  std::optional<std::uint64_t> size;

  /// Each of pax's records is "LENGTH KEY=VALUE\n".
  void read_records(const std::string& text) {
    for (std::size_t at = 0, length = 0; at < text.size(); at += length) {
      length = std::strtoull(&text[at], nullptr, 10);
      if (length < 2 || length > text.size() - at) return;
      std::string record = text.substr(at, length - 1);
      record.erase(0, record.find(' ') + 1);
      if (record.starts_with("path=")) path = record.substr(5);
      if (record.starts_with("size=")) size = std::strtoull(&record[5], nullptr, 10);
    }
  }
};

std::string namesake_of(const std::string& archive) {
  Path name = Path(archive).filename();
  if (name.extension() == ".gz") name = name.stem();
  name = name.stem();
  return name.extension() == ".mtx" ? name.string() : name.string() + ".mtx";
}

}  // namespace

bool Archive::starts_with(std::string_view header) {
  return header.size() == block && header.substr(257, 5) == "ustar";
}

Archive::Archive(UnpackedFile& file, const std::string& path, std::string header)
    : file_(file), namesake_(namesake_of(path)), header_(std::move(header)) {
  std::error_code ignored;
  const bool is_pipe = !std::filesystem::is_regular_file(path, ignored);
  // Reading twice takes twice as long, so a likely member is taken at once, and checked at the end.
  while (const auto found = next_matrix()) {
    const Path name = *found;
    const bool usual = !name.has_parent_path() || name.stem() == name.parent_path().filename();
    if (name.filename() != namesake_ && !(is_pipe && usual)) continue;
    member_ = *found;
    return;
  }
  member_ = choose();
  if (!file_.rewind())
    file_.refuse(
        text_of("a pipe cannot go back to ", detail::quoted(member_), "; save the archive first"));
  seen_.clear();
  for (std::optional<std::string> found; found != member_;) {
    found = next_matrix();
    if (!found) file_.refuse(cut_off);
  }
}

void Archive::skip(std::uint64_t bytes) {
  if (file_.skip(bytes) < bytes) file_.refuse(cut_off);
}

std::optional<std::string> Archive::next_matrix() {
  for (Extension extension;;) {
    skip(std::exchange(left_, 0));
    file_.skip(std::exchange(padding_, 0));
    const std::string header = header_.empty() ? file_.read(block) : std::exchange(header_, {});
    if (!starts_with(header)) return std::nullopt;
    const char kind = header[156];
    const bool extends = kind == 'L' || kind == 'x' || kind == 'K';
    const Extension given = extends ? Extension{} : std::exchange(extension, {});
    left_ = given.size.value_or(member_size(header));
    padding_ = -left_ % block;
    if (extends && left_ <= longest_record) {
      const std::string text = file_.read(std::exchange(left_, 0));
      if (kind == 'L') extension.path = field(text, 0, text.size());
      if (kind == 'x') extension.read_records(text);
    }
    const Path path = Path(given.path.value_or(member_path(header))).lexically_normal();
    // macOS keeps a file's attributes beside it, under its name with ._ in front.
    if ((kind == '0' || kind == '\0') && path.extension() == ".mtx" &&
        !path.filename().string().starts_with("._"))
      return seen_.emplace_back(path);
  }
}

std::string Archive::choose() const {
  if (seen_.empty()) file_.refuse("the archive holds no .mtx file; unpack it and name the file");
  std::vector<std::string> left = seen_;
  const auto prefer = [&](auto likely) {
    if (std::any_of(left.begin(), left.end(), likely)) std::erase_if(left, std::not_fn(likely));
  };
  prefer([&](const Path& path) { return path.filename() == namesake_; });
  // The collection keeps a matrix as NAME/NAME.mtx, beside others such as NAME/NAME_b.mtx.
  prefer([](const Path& path) { return path.stem() == path.parent_path().filename(); });
  const std::set<std::string> all(seen_.begin(), seen_.end());
  prefer([&](const std::string& path) {
    const std::size_t cut = path.rfind('_');
    return cut == std::string::npos || !all.contains(path.substr(0, cut) + ".mtx");
  });
  if (left.size() > 1) {
    file_.refuse(text_of("the archive holds both ", detail::quoted(left[0]), " and ",
                         detail::quoted(left[1]), "; unpack it and name the file"));
  }
  return left[0];
}

void Archive::check_the_rest() {
  while (next_matrix()) {
  }
  file_.skip(
      ~std::uint64_t{0});  // Only gzip's checksum, at the very end, shows that all is intact.
  if (const std::string best = choose(); best != member_)
    file_.refuse(
        text_of("a pipe cannot go back to ", detail::quoted(best), "; save the archive first"));
}

std::size_t Archive::read(char* to, std::size_t capacity) {
  if (checked_) return 0;
  const std::size_t wanted = std::min<std::uint64_t>(capacity, left_);
  if (file_.read(to, wanted) < wanted) file_.refuse(cut_off);
  left_ -= wanted;
  checked_ = left_ == 0;
  if (checked_) check_the_rest();
  return wanted;
}

}  // namespace kiln::detail
