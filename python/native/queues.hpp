// The queues that wrap the streams of PyTorch and CuPy.
#pragma once

#include <memory>

#include "python/native/arrays.hpp"

namespace kiln::python {

/// On the library's current stream of that GPU.
std::shared_ptr<Queue> current_queue(Device device, const Library& library);

/// Ends this thread's queues, and so frees their scratch.
void forget_queues();

}  // namespace kiln::python
