// Turns CUDA source into an image for the driver, through the disk cache and NVRTC.
#pragma once

#include <string>

namespace kiln::detail {

/// A cubin for `arch`, or PTX if NVRTC does not know that GPU. Empty if there is no NVRTC.
std::string compile_cuda(const std::string& source, int arch);

/// The library that `compile_cuda` would load, or empty. The second keeps its first answer.
std::string locate_nvrtc();
const std::string& nvrtc_path();

}  // namespace kiln::detail
