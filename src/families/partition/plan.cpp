#include "runtime/family.hpp"

namespace kiln::detail {

KILN_API extern constinit const Family partition_family{.name = "partition",
                                                        .front_end = "kiln::partition"};

}  // namespace kiln::detail
