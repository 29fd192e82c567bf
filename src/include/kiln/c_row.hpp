// What the C functions of a table call. Nothing here is public.
#pragma once

#include <kiln/kiln.h>

#include <initializer_list>
#include <kiln/kernel.hpp>

namespace kiln::detail {

KILN_API kiln_status run_from_c(kiln_queue* queue, const Registry& registry, int kernel,
                                std::initializer_list<kiln_array> arguments) noexcept;

}  // namespace kiln::detail
