#pragma once

#include "chains/listing.hpp"

namespace kiln::detail {

/// Adds the listing's row to the table that KILN_RECORD names, unless it is there already.
void record_row(const Listing& listing);

}  // namespace kiln::detail
