// The tiles of a scan on the GPU.
#pragma once

#include "kernels/shape.hpp"
#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {
namespace tuning {

/// A tile waits for its predecessors in shared memory, so throughput follows the bytes that an SM
/// can hold. Five tiles of 44 KB fill it, and each stays below the 48 KB that needs no opt-in.
constexpr int scan_threads = 256;
constexpr int scan_bytes_per_thread = 11 * 16;

/// How the elements of a tile wait: each in a cell, and the cells in packs.
struct ScanTiling {
  /// A cell starts with the element's inputs, not its term, if those take no more room. Gathers
  /// are evaluated where neighbouring threads have neighbouring elements.
  bool stages_inputs;
  int cell;   ///< Bytes.
  int width;  ///< Cells in a pack.
  int packs;  ///< The most for a thread. An odd number keeps the runs in different banks.

  KILN_SHARED_FN explicit ScanTiling(Shape shape)
      : stages_inputs(!shape.gathers && shape.loaded > 0 && shape.loaded <= shape.state),
        cell(cell_for(greater(stages_inputs ? shape.loaded : shape.state, shape.stored))),
        width(greater(pack(greater(cell, shape.widest)), 1)),
        packs((scan_bytes_per_thread / greater(cell, 16) - 1) | 1) {}

  KILN_SHARED_FN int tile() const { return scan_threads * packs * width; }

 private:
  static KILN_SHARED_FN int cell_for(int bytes) {
    return bytes <= 2 ? bytes : bytes <= 4 ? 4 : bytes <= 8 ? 8 : int(divide_up(bytes, 16)) * 16;
  }
};

}  // namespace tuning
}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
