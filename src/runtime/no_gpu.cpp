// Takes the place of the CUDA files in a build without CUDA.
#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"

namespace kiln::detail {

int count_gpus(std::string& why_none) {
  why_none =
      "this kiln was built without CUDA; rebuild it with nvcc on the path and -Dcuda=enabled";
  return 0;
}

std::optional<int> driver_major() { return std::nullopt; }

Gpu& gpu_at(int ordinal) {
  std::string cause;
  count_gpus(cause);
  fail("cuda:", ordinal, " cannot be used: ", cause);
}

}  // namespace kiln::detail
