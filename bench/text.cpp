// Header-only, so that kiln-bench runs wherever it is copied.
#define FMT_HEADER_ONLY
#include "bench/text.hpp"

#include <fmt/chrono.h>

#include <ctime>

namespace kiln::bench {

std::string formatted_from(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string time_stamp() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  return fmt::format("{:%Y%m%d-%H%M%S}", *localtime_r(&now, &local));
}

}  // namespace kiln::bench
