// fmt::format, with its machinery compiled in one file. Each other file would take seconds longer.
#pragma once

#include <fmt/core.h>

#include <string>

namespace kiln::bench {

std::string formatted_from(fmt::string_view pattern, fmt::format_args arguments);

template <class... Arguments>
std::string formatted(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  return formatted_from(pattern, fmt::make_format_args(arguments...));
}

/// The local date and time, such as 20270131-235959.
std::string time_stamp();

}  // namespace kiln::bench
