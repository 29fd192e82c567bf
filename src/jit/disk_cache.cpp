// An entry is the SHA-256 of its key and image, then the image.
#include "jit/disk_cache.hpp"

#include <algorithm>
#include <chrono>
#include <tuple>
#include <vector>

#include "io/replace_file.hpp"
#include "jit/sha256.hpp"
#include "runtime/environment.hpp"

namespace kiln::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t digest_size = 64;
constexpr const char* extension = ".kiln-kernel";

void evict(const DiskCache& cache) {
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> entries;
  std::uintmax_t total = 0;
  for (const fs::directory_entry& file : fs::directory_iterator(cache.folder)) {
    std::error_code gone;  // Another process may be evicting too.
    const auto used = file.last_write_time(gone);
    const auto size = gone ? 0 : file.file_size(gone);
    if (gone) continue;
    const bool abandoned = file.path().filename().string().starts_with(".partial-") &&
                           fs::file_time_type::clock::now() - used > std::chrono::hours(1);
    if (abandoned) fs::remove(file.path(), gone);
    if (file.path().extension() != extension) continue;
    entries.emplace_back(used, size, file.path());
    total += size;
  }
  std::sort(entries.begin(), entries.end());
  for (const auto& [used, size, path] : entries) {
    if (total <= cache.most_bytes) break;
    fs::remove(path);
    total -= size;
  }
}

/// Listing a full cache takes longer than compiling a kernel. So the digest, as a random number,
/// picks about one store for each hundredth of the bound that is written.
bool is_time_to_evict(const DiskCache& cache, const std::string& digest, std::size_t bytes) {
  return std::stoull(digest.substr(0, 15), nullptr, 16) % (cache.most_bytes / 100 + 1) < bytes;
}

}  // namespace

DiskCache DiskCache::from_environment() {
  if (const auto named = environment("KILN_CACHE_DIR"); !named.empty()) return {named};
  if (const auto xdg = environment("XDG_CACHE_HOME"); xdg.starts_with('/'))
    return {fs::path(xdg) / "kiln"};
  if (const auto home = environment("HOME"); !home.empty())
    return {fs::path(home) / ".cache" / "kiln"};
  return {};
}

std::string DiskCache::load(const std::string& key) const {
  const fs::path path = folder / (key + extension);
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (folder.empty() || error || size <= digest_size || size > most_bytes) return "";
  std::string content(size, '\0');
  std::ifstream(path, std::ios::binary).read(content.data(), static_cast<std::streamsize>(size));
  std::string image = content.substr(digest_size);
  if (!content.starts_with(sha256(key + image))) return "";
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);
  return image;
}

void DiskCache::store(const std::string& key, const std::string& image) const {
  if (folder.empty()) return;
  try {
    if (fs::create_directories(folder)) fs::permissions(folder, fs::perms::owner_all);
    const std::string digest = sha256(key + image);
    replace_file(
        folder / (key + extension), [&](std::ostream& out) { out << digest << image; }, false);
    if (is_time_to_evict(*this, digest, image.size())) evict(*this);
  } catch (const std::runtime_error&) {
    return;
  }
}

}  // namespace kiln::detail
