// A tile is read, then merged in L1, then written. Memory would stand idle during the merge, so
// that loop asks for what comes next, a few lines at a time.
#pragma once

#include "kernels/cpu/block.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

class LinesAhead {
 public:
  void add(const void* array, i64 first, i64 count, int bytes) {
    if (array && count > 0)
      spans_[count_++] = {u64(array) + first * bytes, u64(array) + (first + count) * bytes};
  }

  KILN_FN void ask() {
    constexpr int lines = 8;
    if (count_ == 0) return;
    Span& span = spans_[count_ - 1];
    KILN_UNROLL
    for (int k = 0; k < lines; ++k)
      __builtin_prefetch(reinterpret_cast<const void*>(span.next + k * line_bytes), 0,
                         2);  // NOLINT(performance-no-int-to-ptr)
    span.next += lines * line_bytes;
    count_ -= span.next >= span.end;
  }

 private:
  struct Span {
    u64 next;
    u64 end;
  } spans_[6];
  int count_ = 0;
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
