#pragma once

#include <string>
#include <string_view>

namespace kiln::detail {

/// In hexadecimal. It is written out here so that users of kiln need not link a crypto library.
std::string sha256(std::string_view data);

}  // namespace kiln::detail
