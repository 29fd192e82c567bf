// Microseconds for one unit of each term of cost.hpp, as bench/study/fit_costs.py
// fitted them on an NVIDIA H200.
#pragma once

#include "families/spmv/host/cost.hpp"

namespace kiln::detail {

inline constexpr CostTerms cost_weights[] = {
    // csr_lanes
    {.launch = 1.05,
     .chain = 0.232,
     .memory_chain = 0.601,
     .bytes = 1.17e-05,
     .memory_bytes = 2.14e-05,
     .warps = 0.0195,
     .steps = 0.0246,
     .gathers = 0.000173,
     .misses = 0.000921,
     .irregular = 0.000212,
     .joins = 0},
    // csr_balanced
    {.launch = 1.82,
     .chain = 0,
     .memory_chain = 0.0562,
     .bytes = 2.84e-05,
     .memory_bytes = 4.39e-06,
     .warps = 0.0438,
     .steps = 0,
     .gathers = 0.000395,
     .misses = 0.000915,
     .irregular = 0,
     .joins = 0},
    // hll
    {.launch = 1.3,
     .chain = 0.247,
     .memory_chain = 0.279,
     .bytes = 1.34e-05,
     .memory_bytes = 1.99e-05,
     .warps = 0.0375,
     .steps = 0.0036,
     .gathers = 0.000207,
     .misses = 0.000865,
     .irregular = 0.000702,
     .joins = 0.022},
    // hll_staged
    {.launch = 0.503,
     .chain = 0.177,
     .memory_chain = 0.395,
     .bytes = 1.58e-05,
     .memory_bytes = 0,
     .warps = 0.081,
     .steps = 0.00689,
     .gathers = 0.00134,
     .misses = 4.94e-05,
     .irregular = 1.72e-05,
     .joins = 0},
};

}  // namespace kiln::detail
