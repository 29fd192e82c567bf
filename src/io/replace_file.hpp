// Writes a file so that an interruption or a full disk leaves the earlier one whole. Header-only,
// because kiln-bench writes its results the same way.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <kiln/error.hpp>
#include <memory>
#include <random>
#include <string>

namespace kiln::detail {

/// Calls `write(stream)` on a temporary file, then renames that to `path`. Throws if any of it
/// fails.
template <class Write>
void replace_file(const std::filesystem::path& path, Write write, bool durable = true) {
  namespace fs = std::filesystem;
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
  // Process numbers repeat across containers that share a folder, so the name is random.
  std::random_device random;
  const fs::path temporary =
      target.parent_path() / (".partial-" + std::to_string(random()) + std::to_string(random()));
  const fs::perms permissions = absent ? fs::perms{0666} : fs::status(target).permissions();
  const int file = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                        static_cast<mode_t>(permissions | fs::perms::owner_write));
  check(file >= 0);
  const std::unique_ptr<const int, void (*)(const int*)> closer(&file,
                                                                [](const int* f) { close(*f); });
  try {
    write_to(temporary);
    check(!durable || fsync(file) == 0);
    if (!absent) fs::permissions(temporary, permissions, absent);
    check(rename(temporary.c_str(), target.c_str()) == 0);
  } catch (...) {
    fs::remove(temporary, absent);
    throw;
  }
}

}  // namespace kiln::detail
