// Multiplies a run of entries by a panel of X.
//
// A group of threads spans the panel. A matrix row has a team of one or more groups, which take its
// entries in turn. Every sum has a fixed shape.
#pragma once

#include "families/blocks/jobs.hpp"
#include "kernels/cuda/pack.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// A thread has `Count` packs of each row of its panel. In place of one past the row's end it reads
/// the last, so that all lanes take the same path.
template <class T, int Width, int Count>
class Panel {
 public:
  static constexpr int batch = tuning::spmm_loads / greater(Count, Width > 1 ? 2 : 1);

  struct Sums {
    Pack<T, Width> packs[Count];

    KILN_FN void add(T factor, const Sums& other) {
      KILN_UNROLL
      for (int k = 0; k < Count * Width; ++k) {
        T& sum = packs[k / Width].lanes[k % Width];
        sum = op::fma(factor, other.packs[k / Width].lanes[k % Width], sum);
      }
    }
  };

  KILN_FN Panel(const SpmmJob& job, int number)
      : job_(job), column_((number * Count * job.lanes + (threadIdx.x & (job.lanes - 1))) * Width) {
    KILN_UNROLL
    for (int p = 0; p < Count; ++p)
      x_[p] = static_cast<const T*>(job.x) + lesser(column_ + offset_of(p), job.columns - Width);
  }

  KILN_FN Sums row_of_x(i32 number) const {
    Sums row;
    KILN_UNROLL
    for (int p = 0; p < Count; ++p)
      row.packs[p] = load_pack<Width>(x_[p] + i64(number) * job_.columns);
    return row;
  }

  /// Of entries [begin, end). It calls `ready` before it touches a value or X. All lanes call, and
  /// every group of the team gets the sums.
  template <class Entries>
  KILN_FN Sums product(const Entries& entries, int begin, int end, int team) const {
    const int shift = __ffs(job_.lanes) - 1;
    const int step = team >> shift;
    int at = begin + ((threadIdx.x & (team - 1)) >> shift);
    i32 columns[batch];
    const auto find_columns = [&](int first) {
      KILN_UNROLL
      for (int k = 0; k < batch; ++k)
        columns[k] = first + k * step < end ? entries.column(first + k * step) : 0;
    };
    const auto add_batch = [&]<bool Whole>(Sums& sums) {
      const auto present = [&](int k) { return Whole || at + k * step < end; };
      Sums rows[batch];
      T values[batch];
      KILN_UNROLL
      for (int k = 0; k < batch; ++k) {
        rows[k] = present(k) ? row_of_x(columns[k]) : Sums{};
        values[k] = present(k) ? entries.value(at + k * step) : 0;
      }
      find_columns(at += batch * step);
      KILN_UNROLL
      for (int k = 0; k < batch; ++k) sums.add(values[k], rows[k]);
    };
    find_columns(at);
    entries.ready();
    Sums sums{};
    _Pragma("unroll 1")
    while (at + (batch - 1) * step < end) add_batch.template operator()<true>(sums);
    _Pragma("unroll 1")
    while (at < end) add_batch.template operator()<false>(sums);
    for (int distance = job_.lanes; distance < team; distance *= 2)
      sums.add(
          1, shuffled(sums, [=](u32 word) { return __shfl_xor_sync(all_lanes, word, distance); }));
    return sums;
  }

  /// To a row of a block like Y, or with `adds` to what that holds.
  KILN_FN void store(void* rows, i64 row, Sums sums, bool adds = false) const {
    T* to = static_cast<T*>(rows) + row * job_.columns + column_;
    if (adds) sums.add(1, load(to));
    KILN_UNROLL
    for (int p = 0; p < Count; ++p) {
      if (has(p)) *reinterpret_cast<Pack<T, Width>*>(to + offset_of(p)) = sums.packs[p];
    }
  }

 private:
  KILN_FN int offset_of(int pack) const { return pack * job_.lanes * Width; }
  KILN_FN bool has(int pack) const { return column_ + offset_of(pack) < job_.columns; }

  KILN_FN Sums load(const T* from) const {
    Sums row{};
    KILN_UNROLL
    for (int p = 0; p < Count; ++p) {
      if (has(p)) row.packs[p] = load_pack<Width>(from + offset_of(p));
    }
    return row;
  }

  const SpmmJob& job_;
  int column_;
  const T* x_[Count];
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
