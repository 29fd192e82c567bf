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
struct alignas(lesser(sizeof(T) * Width, u64(16))) Pack {
  T lanes[Width];
};

template <int Width, class T>
KILN_FN Pack<T, Width> load_pack(const T* data) {
  return *reinterpret_cast<const Pack<T, Width>*>(data);
}

template <int Width, class T, class Out, class Field>
KILN_FN void store_pack(T* data, const Out (&out)[Width], Field member) {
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

/// Loads, evaluates and stores `Count` packs that start `Stride` packs apart, and adds their
/// terms to `total`. A thread loads an element before it stores that element, so an output may be
/// one of the inputs.
template <int Count, int Stride, bool Whole, class Row>
KILN_FN void run_packs(const Row& row, i64 first, i64 n, typename Row::State& total) {
  constexpr int width = tuning::pack(Row::shape.widest);
  using P = Packs<Row, width, Whole>;
  using Fold = typename Row::Fold;

  typename P::In in[Count] = {};
  KILN_UNROLL
  for (int p = 0; p < Count; ++p) P::load(row, first + p * Stride * width, n, in[p]);

  KILN_UNROLL
  for (int p = 0; p < Count; ++p) {
    const i64 i = first + p * Stride * width;
    typename P::Out out = {};
    typename Row::State terms[width];
    KILN_UNROLL
    for (int k = 0; k < width; ++k) {
      terms[k] = Fold::identity();
      if (P::has(i + k, n)) {
        const auto element = row.element(i + k, in[p][k]);
        out[k] = element.values;
        terms[k] = element.term;
      }
      if constexpr (requires { row.after_element(); }) row.after_element();
    }
    P::store(row, i, n, out);
    total = Fold::combine(total, fold_pairwise<Fold, width>(terms));
  }
}

/// Each warp walks a range of its own, `Count` packs a lane at each step. If the fold does not
/// commute, the lanes take consecutive runs, and the first lane gets the range's total.
template <int Count, class Row>
KILN_FN typename Row::State fold_by_warps(const Launch& launch, const Row& row) {
  using Fold = typename Row::Fold;
  const int warps = blockDim.x / 32;
  constexpr int width = tuning::pack(Row::shape.widest);
  constexpr int stride = Fold::commutes ? 32 : 1;
  constexpr i64 step = 32 * Count * width;
  // With a thread for every element, each takes just one.
  const bool is_short = Fold::commutes && launch.n <= gridDim.x * blockDim.x;
  constexpr i64 unit = Fold::commutes ? 32 * width : step;
  const i64 range = is_short ? 32 : divide_up(divide_up(launch.n, unit), gridDim.x * warps) * unit;
  i64 start = (blockIdx.x * warps + warp_id()) * range;
  auto total = Fold::identity();
  for (const i64 end = lesser(launch.n, start + range); start < end; start += step) {
    const i64 first = start + lane_id() * (is_short ? 1 : Fold::commutes ? width : Count * width);
    auto run = Fold::identity();
    if (launch.aligned && start + step <= end) {
      run_packs<Count, stride, true>(row, first, end, run);
    } else {
      _Pragma("unroll 1")
      for (int p = 0; p < Count && start + p * stride * width < end; ++p)
        run_packs<1, 1, false>(row, first + p * stride * width,
                               is_short ? lesser(first + 1, end) : end, run);
    }
    total = Fold::combine(total, Fold::commutes ? run : warp_reduce<Fold>(run));
  }
  return Fold::commutes || lane_id() == 0 ? total : Fold::identity();
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
