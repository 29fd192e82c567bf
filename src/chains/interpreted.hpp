#pragma once

#include <vector>

#include "chains/listing.hpp"
#include "chains/program.hpp"

namespace kiln::detail {

/// Fills `instructions`, and returns the program that points at them.
Program make_program(const Listing& listing, std::vector<Instruction>& instructions);

}  // namespace kiln::detail

extern "C" kiln::detail::CpuEntry kiln_interpret_baseline, kiln_interpret_avx2,
    kiln_interpret_avx512;
