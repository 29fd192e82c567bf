#pragma once

#include <kiln/kernel.hpp>

#if KILN_WITH_CUDA
extern "C" const unsigned char kiln_solvers_image[];
#else
constexpr const unsigned char* kiln_solvers_image = nullptr;
#endif

namespace kiln::detail {

/// One of kernels.cu.
inline Kernel solver_kernel(const char* name) {
  return {.name = name, .parameters = {}, .code = {.image = kiln_solvers_image}};
}

}  // namespace kiln::detail
