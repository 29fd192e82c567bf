// What the process and its processor allow.
#pragma once

#include <kiln/error.hpp>
#include <string_view>

namespace kiln::detail {

/// Empty if the variable is not set.
KILN_API std::string_view environment(const char* name);

/// Index into `Code::cpu`: the best that the processor has, unless KILN_CPU_ISA names one.
KILN_API int cpu_isa();
KILN_API const char* cpu_isa_name();

/// Whether the gather instruction beats separate loads here.
bool has_fast_gather();

}  // namespace kiln::detail
