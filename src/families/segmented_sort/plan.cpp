#include "runtime/family.hpp"

namespace kiln::detail {

KILN_API extern constinit const Family segmented_sort_family{.name = "segmented_sort",
                                                             .front_end = "kiln::segmented_sort"};

}  // namespace kiln::detail
