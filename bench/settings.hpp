// What the command line asks for.
#pragma once

#include <kiln/device.hpp>
#include <string>
#include <vector>

namespace kiln::bench {

/// An empty list means the command's own default.
struct Settings {
  Device device;
  std::string filter = "*";
  std::vector<std::string> types;
  std::vector<std::size_t> sizes;
  std::vector<int> threads;
  std::vector<std::string> modes;
  std::vector<std::string> inputs;
  std::vector<double> loads;
  std::vector<std::string> key_patterns;
  std::vector<int> columns{4, 16, 64};
  std::string format;
  int hack_size = 0;
  double seconds = 0.1;  ///< Spent timing each case.
  bool reports_set_up = true;

  bool on_gpu() const { return device.backend == Backend::cuda; }
  bool selects(const std::string& kernel, const std::string& row = "") const;
  bool has_type(const std::string& type) const;
  /// Whether both the filter and the types admit this row's kernel for that type.
  bool wants(const std::string& row, const std::string& type) const {
    return has_type(type) && selects(row + "_" + type, row);
  }
  std::vector<std::size_t> sizes_or(std::vector<std::size_t> gpu,
                                    std::vector<std::size_t> cpu) const;

  /// On the CPU, by default, 1, 2, 4 and so on up to all. On a GPU a single 0.
  std::vector<int> thread_counts() const;
};

/// "4096"; "1k", "16M" and "1G" in powers of 1024; "1e8". Throws std::invalid_argument.
std::size_t parse_size(const std::string& text);

}  // namespace kiln::bench
