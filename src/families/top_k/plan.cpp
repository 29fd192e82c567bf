#include "runtime/family.hpp"

namespace kiln::detail {

KILN_API extern constinit const Family top_k_family{.name = "top_k", .front_end = "kiln::top_k"};

}  // namespace kiln::detail
