// The width of a call's rows, for the families whose skeletons take a `Width`.
#pragma once

#include "families/segments/row.hpp"
#include "runtime/fail.hpp"
#include "runtime/operands.hpp"

namespace kiln::detail {

/// Throws unless it divides the call's length.
inline skeleton::Width width_of(const Call& call) {
  const auto is_width = [](const Parameter& parameter) { return parameter.role == Role::width; };
  const auto width = static_cast<abi::i64>(find_argument(call, is_width)->bits);
  const auto n = static_cast<abi::i64>(call.n);
  const char* row = call.kernel->pattern;
  if (width <= 0) fail(row, ": the width is ", width, "; it must be positive");
  if (n % width != 0) fail(row, ": a width of ", width, " does not divide the ", n, " elements");
  return {width, n / width};
}

inline void pack_width(QueueState& /*queue*/, const Call& call, Words& words) {
  words.put(width_of(call));
}

GpuPlan widths_plan(const Code& code, const Call& call, const GpuProperties& gpu);

}  // namespace kiln::detail
