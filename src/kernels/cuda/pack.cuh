// Moves several consecutive elements of a row at once.
//
// A thread gets the same elements whether or not the vectors are aligned, so a view at an odd
// offset gives the same bits; only the width of the loads differs. Lanes past the end are never
// evaluated.
#pragma once

#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class T, int Width>
struct alignas(sizeof(T) * Width) Pack {
  T lanes[Width];
};

template <int Width, class T>
KILN_FN Pack<T, Width> load_pack(const T* data) {
  return *reinterpret_cast<const Pack<T, Width>*>(data);
}

template <int Width, class T, class Out, class Member>
KILN_FN void store_pack(T* data, const Out (&out)[Width], Member member) {
  Pack<T, Width> pack;
  KILN_UNROLL
  for (int k = 0; k < Width; ++k) pack.lanes[k] = out[k].*member;
  *reinterpret_cast<Pack<T, Width>*>(data) = pack;
}

/// `Whole` promises aligned vectors, and that the pack ends before n.
template <class Row, int Width, bool Whole>
struct Packs {
  using In = typename Row::In[Width];
  using Out = typename Row::Out[Width];

  static KILN_FN bool has(i64 i, i64 n) { return Whole || i < n; }

  static KILN_FN void load(const Row& row, i64 i, i64 n, In& in) {
    row.each_input([&](auto* data, auto member) {
      if constexpr (Whole) {
        const auto pack = load_pack<Width>(data + i);
        KILN_UNROLL
        for (int k = 0; k < Width; ++k) in[k].*member = pack.lanes[k];
      } else {
        KILN_UNROLL
        for (int k = 0; k < Width; ++k) {
          if (i + k < n) in[k].*member = data[i + k];
        }
      }
    });
  }

  static KILN_FN void store(const Row& row, i64 i, i64 n, const Out& out) {
    if constexpr (Whole) {
      row.each_output([&](auto* data, auto member) { store_pack(data + i, out, member); });
    } else {
      KILN_UNROLL
      for (int k = 0; k < Width; ++k) {
        if (i + k < n) store_one(row, i + k, out[k]);
      }
    }
  }
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
