// The plain data that the runtime hands to a kernel. Host code, nvcc and NVRTC all read this file,
// so it includes nothing.
#pragma once

namespace kiln::abi {

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long;
using u64 = unsigned long;
using f32 = float;
using f64 = double;
template <int ExponentBits>
struct Half {
  static constexpr int exponent_bits = ExponentBits;
  u16 bits;
};
using f16 = Half<5>;
using bf16 = Half<8>;
static_assert(sizeof(i64) == 8, "kiln needs an LP64 platform");

/// What a row's scatters do to an element. A count is a sum of zeros and ones.
enum class Update : u8 { none, assign, sum, count, min, max, bit_or };

/// In place of the address of a scalar that the caller left out.
constexpr u64 absent_address = 1;

/// Where the CPU sink of a chain gets its values: see kernels/cpu/fed.hpp.
struct Feed {
  /// Points `columns` at each of the chain's values for one block. It may keep them in `room`,
  /// which has a block of 8-byte elements for each.
  void (*fill)(const Feed& feed, const void* operands, i64 first, int count, void* room,
               const void** columns);
  int sink_word;  ///< The first of the packed operands that is the sink's.
  int reading;    ///< Which of a fold's readings is wanted.
  bool inclusive;
};

/// What every kernel of a row receives beside the row's own operands.
struct Launch {
  i64 n;
  const i64* length;  ///< If set, a count on the device that shortens n.
  i64 planned;        ///< What n was before that.
  void* scratch;      ///< Holds anything when the kernel starts.
  u32* counters;      ///< Zero when the kernel starts; the kernel leaves them zero.
  u64* status;        ///< Tagged look-back words: see kernels/cuda/look_back.cuh.
  i64 status_words;   ///< All that `status` holds, whether this launch needs them or not.
  u32* done;          ///< If set, a word in host memory to raise once the results are written.
  const Feed* feed;   ///< CPU: the values of a chain.
  i32 threads;        ///< CPU: how many threads to ask for.
  i32 grain;          ///< From the plan, such as the packs for each thread where tiles follow n.
  i32 stage;          ///< Which of the call's passes this is.
  bool aligned;       ///< GPU: every vector starts on a 16-byte boundary.
  bool streaming;     ///< CPU: the outputs are too large to be worth caching.
  bool fast_gather;   ///< CPU: the gather instruction beats separate loads.
};

}  // namespace kiln::abi
