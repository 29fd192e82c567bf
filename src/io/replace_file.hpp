// Writes a file so that an interruption or a full disk leaves the earlier one whole. Header-only,
// because kiln-bench writes its results the same way.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <kiln/error.hpp>
#include <string>

namespace kiln::detail {

/// Calls `write(stream)` on a temporary file, then renames that to `path`. Throws if any of it
/// fails.
template <class Write>
void replace_file(const std::filesystem::path& path, Write write, bool durable = true) {
  namespace fs = std::filesystem;
  static std::atomic<unsigned> serial{0};
  const auto check = [&](bool fine) {
    if (!fine) throw Error(path.string() + ": cannot be written: " + std::strerror(errno));
  };
  const auto write_to = [&](const fs::path& file) {
    std::ofstream out(file, std::ios::binary);
    check(out.is_open());
    write(out);
    out.close();
    check(!out.fail());
  };
  std::error_code absent;
  if (fs::exists(path, absent) && !fs::is_regular_file(path, absent))
    return write_to(path);  // A pipe or device.

  const fs::path linked = fs::canonical(path, absent);
  const fs::path target = absent ? path : linked;
  const fs::path temporary = target.parent_path() / (".partial-" + std::to_string(getpid()) + "-" +
                                                     std::to_string(serial++));
  try {
    write_to(temporary);
    if (durable) {
      const int file = open(temporary.c_str(), O_RDONLY | O_CLOEXEC);
      const bool synced = fsync(file) == 0;
      close(file);
      check(synced);
    }
    if (!absent) fs::permissions(temporary, fs::status(target, absent).permissions(), absent);
    check(rename(temporary.c_str(), target.c_str()) == 0);
  } catch (...) {
    fs::remove(temporary, absent);
    throw;
  }
}

}  // namespace kiln::detail
