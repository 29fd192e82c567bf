#include "runtime/family.hpp"

namespace kiln::detail {

KILN_API extern constinit const Family merge_family{.name = "merge", .front_end = "kiln::merge"};

}  // namespace kiln::detail
