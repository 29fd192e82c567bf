#include "runtime/family.hpp"

namespace kiln::detail {

KILN_API extern constinit const Family join_family{.name = "join", .front_end = "kiln::join"};

}  // namespace kiln::detail
