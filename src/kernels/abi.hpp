// The plain data that the runtime hands to a kernel. Host code, nvcc and NVRTC all read this file,
// so it includes nothing. A change to a layout here needs a new `detail::kernel_abi_version`.
#pragma once

namespace kiln::abi {

using u8 = unsigned char;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long;
using u64 = unsigned long;
using f32 = float;
using f64 = double;
static_assert(sizeof(i64) == 8, "kiln needs an LP64 platform");

/// What every kernel of a row receives beside the row's own operands.
struct Launch {
  i64 n;
  void* scratch;        ///< Holds anything when the kernel starts.
  u32* counters;        ///< Zero when the kernel starts; the kernel leaves them zero.
  u64* status;          ///< Tagged look-back words: see kernels/cuda/look_back.cuh.
  i64 status_words;     ///< All that `status` holds, whether this launch needs them or not.
  u32* done;            ///< If set, a word in host memory to raise once the results are written.
  const void* program;  ///< CPU: the instructions of an interpreted chain.
  i32 threads;          ///< CPU: how many threads to ask for.
  bool aligned;         ///< GPU: every vector starts on a 16-byte boundary.
  bool streaming;       ///< CPU: the outputs are too large to be worth caching.
  bool fast_gather;     ///< CPU: the gather instruction beats separate loads.
};

}  // namespace kiln::abi
