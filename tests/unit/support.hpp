// What the unit tests share.
#pragma once

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <kiln/kiln.hpp>
#include <sstream>

#include "harness/case.hpp"
#include "harness/testing.hpp"

namespace kiln::test {

using harness::scramble;

template <class T, class F>
std::vector<T> tabulate(std::size_t n, F f) {
  std::vector<T> values(n);
  for (std::size_t i = 0; i < n; ++i) values[i] = static_cast<T>(f(i));
  return values;
}

/// In (-1, 1), with every bit of the mantissa in use, so that the order of a sum shows.
template <class T>
std::vector<T> noise(std::size_t n, std::uint64_t seed = 0) {
  return tabulate<T>(n, [=](std::size_t i) {
    return static_cast<double>(static_cast<std::int64_t>(scramble(i + (seed << 40)))) * 0x1p-63;
  });
}

template <class T>
DeviceVec<T> on(Device device, const std::vector<T>& values) {
  return DeviceVec<T>::from_host(values, device);
}

/// On the default device.
template <class T>
DeviceVec<T> of(std::initializer_list<T> values) {
  return DeviceVec<T>::from_host(values);
}

template <class Vector>
bool holds(const Vector& vector, const std::vector<typename Vector::value_type>& values) {
  return vector.to_host() == values;
}

template <class T>
bool same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return a.size() == b.size() && std::equal(a.begin(), a.end(), b.begin(), [](T x, T y) {
           return detail::bits_of(x) == detail::bits_of(y);
         });
}

/// The message of the kiln::Error that f throws.
template <class F>
std::string error_of(F f) {
  try {
    f();
  } catch (const Error& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

/// Whether f() gives the same bits on one thread, on three, and once more.
template <class F>
bool is_reproducible(F f) {
  const auto first = f();
  bool same = true;
  for (const int threads : {1, 3, 0}) {
    set_cpu_threads(threads);
    same &= same_bits(first, f());
  }
  return same;
}

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = std::filesystem::temp_directory_path() / "kiln test é XXXXXX";
    REQUIRE(mkdtemp(name.data()) != nullptr);
    path = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string write(const std::string& name, const std::string& content) const {
    std::ofstream(path / name, std::ios::binary) << content;
    return path / name;
  }

  std::filesystem::path path;
};

inline std::string read_file(const std::filesystem::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

/// The rows of a CSV file without quoted fields in its first columns, if the shared folder has it.
inline std::vector<std::vector<std::string>> shared_rows(const std::string& name,
                                                         std::filesystem::path& folder) {
  const char* shared = std::getenv("KILN_SHARED");
  const std::filesystem::path path =
      std::filesystem::path(shared != nullptr ? shared : "../shared") / name;
  std::ifstream file(path);
  if (!file) harness::skip("no folder of real matrices; KILN_SHARED names it");
  folder = path.parent_path();
  std::vector<std::vector<std::string>> rows;
  std::string line;
  for (std::getline(file, line); std::getline(file, line);) {
    std::istringstream fields(line + ",");
    rows.emplace_back();
    for (std::string field; std::getline(fields, field, ',');) rows.back().push_back(field);
  }
  return rows;
}

/// Sets a variable for as long as it lives.
class Setting {
 public:
  Setting(const char* name, const std::string& value)
      : name_(name), had_(std::getenv(name) != nullptr), before_(had_ ? std::getenv(name) : "") {
    setenv(name, value.c_str(), 1);
  }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { had_ ? setenv(name_, before_.c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  bool had_;
  std::string before_;
};

}  // namespace kiln::test

/// The expression throws a kiln::Error whose message holds `words`.
#define CHECK_ERROR(words, ...)                                                  \
  do {                                                                           \
    const std::string said = kiln::test::error_of([&] { (void)(__VA_ARGS__); }); \
    CHECK_MESSAGE(said.find(words) != std::string::npos, said);                  \
  } while (false)
