// Compiled kernels on disk, shared by all processes of a user. No failure here is an error: a
// missing, damaged or unwritable entry only costs a compilation.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace kiln::detail {

struct DiskCache {
  std::filesystem::path folder;  ///< Empty if there is nowhere to keep one.
  std::uintmax_t most_bytes = std::uintmax_t{256} << 20;

  /// KILN_CACHE_DIR, or else kiln under the XDG cache folder.
  static DiskCache from_environment();

  /// Empty unless an intact entry exists.
  std::string load(const std::string& key) const;

  /// Now and then it also removes the least recently used entries beyond the bound.
  void store(const std::string& key, const std::string& image) const;
};

}  // namespace kiln::detail
