#pragma once

#include "families/sort/layout.hpp"
#include "runtime/family.hpp"

namespace kiln::detail {

KILN_API extern const Family sort_family;

}  // namespace kiln::detail
