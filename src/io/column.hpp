#pragma once

#include <functional>
#include <kiln/types.hpp>
#include <span>
#include <string>

namespace kiln::detail {

/// `write_matrix_market` for a vector that comes in pieces. Each is written before the next is
/// asked for.
template <class T>
KILN_API void write_column(const std::string& path, std::size_t length, int pieces,
                           const std::function<std::span<const T>(int piece)>& next);

}  // namespace kiln::detail
