#include "chains/record.hpp"

#include <sys/file.h>

#include <sstream>

#include "io/replace_file.hpp"
#include "runtime/environment.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

/// Locks the folder, not the file: the file is replaced, and a lock on it would go with it.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& file)
      : folder_(open(std::filesystem::absolute(file).parent_path().c_str(), O_RDONLY | O_CLOEXEC)) {
    if (folder_ < 0)
      fail("KILN_RECORD: ", file.string(), " cannot be written: ", std::strerror(errno));
    flock(folder_, LOCK_EX);
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() { close(folder_); }

 private:
  int folder_;
};

}  // namespace

void record_row(const Listing& listing) {
  const std::filesystem::path path = environment("KILN_RECORD");
  if (path.empty()) return;
  const FolderLock lock(path);
  std::ostringstream content;
  std::ifstream file(path, std::ios::binary);
  if (!file && errno != ENOENT)
    fail("KILN_RECORD: ", path.string(), " cannot be read: ", std::strerror(errno));
  content << file.rdbuf();
  std::string table = content.str();
  if (table.empty()) table = "version = 1\nnamespace = \"recorded\"\n";
  if (table.find("namespace") == std::string::npos)
    fail("KILN_RECORD: ", path.string(), " is not a pattern table; name a table or a new file");
  const std::size_t before = table.size();
  for (const Section& section : table_sections(listing)) {
    if (table.find(section.header) == std::string::npos)
      table += text_of("\n", section.header, "\n", section.keys);
  }
  if (table.size() > before) replace_file(path, [&](std::ostream& out) { out << table; });
}

}  // namespace kiln::detail
