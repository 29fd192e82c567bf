#include "bench/settings.hpp"

#include <fnmatch.h>
#include <omp.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <stdexcept>

namespace kiln::bench {

bool Settings::selects(const std::string& kernel, const std::string& row) const {
  return fnmatch(filter.c_str(), kernel.c_str(), FNM_EXTMATCH) == 0 ||
         fnmatch(filter.c_str(), row.c_str(), FNM_EXTMATCH) == 0;
}

bool Settings::has_type(const std::string& type) const {
  return types.empty() || type.empty() || std::count(types.begin(), types.end(), type) > 0;
}

std::vector<std::size_t> Settings::sizes_or(std::vector<std::size_t> gpu,
                                            std::vector<std::size_t> cpu) const {
  if (!sizes.empty()) return sizes;
  return on_gpu() ? std::move(gpu) : std::move(cpu);
}

std::vector<int> Settings::thread_counts() const {
  if (on_gpu()) return {0};
  if (!threads.empty()) return threads;
  static const int all = omp_get_max_threads();
  std::vector<int> counts;
  for (int count = 1; count < all; count *= 2) counts.push_back(count);
  counts.push_back(all);
  return counts;
}

std::size_t parse_size(const std::string& text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string suffix(end);
  const int shift = suffix.empty()                   ? 0
                    : suffix == "k" || suffix == "K" ? 10
                    : suffix == "M"                  ? 20
                    : suffix == "G"                  ? 30
                                                     : -1;
  const double size = std::ldexp(number, shift);
  if (error != std::errc{} || shift < 0 || !(size >= 1 && size < 0x1p48) ||
      size != std::floor(size)) {
    throw std::invalid_argument("'" + text + "' is not a size; write 1000, 1k, 16M or 1e8");
  }
  return static_cast<std::size_t>(size);
}

}  // namespace kiln::bench
