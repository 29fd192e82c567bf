// The last lines of a run: how the speed-ups of its cases are spread.
#pragma once

#include "bench/record.hpp"

namespace kiln::bench {

/// For each family and mode.
void print_summaries(std::ostream& out, const std::vector<Record>& records);
/// The geometric mean of the speed-ups, their 5th percentile if they are many, and the worst.
void print_summary(std::ostream& out, const std::string& name, std::vector<const Record*> group);

}  // namespace kiln::bench
