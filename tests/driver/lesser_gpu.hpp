// Makes the GPU that is present look like a lesser one to kiln, so that the paths for such GPUs and
// drivers run too. A program that is linked with it and with --wrap=dlsym finds the driver's
// functions through it.
#pragma once

namespace kiln::test {

/// kiln asks for all but `cooperates` once, when it opens the GPU.
struct LesserGpu {
  bool has_pools = true;
  bool has_loops = true;   ///< If not, the driver is older than CUDA 12.4.
  bool cooperates = true;  ///< If not, it refuses a launch whose blocks must all run at once.
  int shared_bytes = 0;    ///< If set, the most for a block. A launch that takes more fails.
};

/// With KILN_TEST_LESSER_GPU=1 it starts without pools and loops, and with sm_75's shared memory.
LesserGpu& lesser_gpu();

}  // namespace kiln::test
