// Rows of a product that fit no hash table. A block marks a row's columns in a bitmap, whose ranks
// then give each term its entry. It takes the entries of A's row in turn, so each sum has a fixed
// order.
#pragma once

#include "algebra/product/job.hpp"
#include "kernels/cuda/block.cuh"

namespace kiln::skeleton::product {

template <class T>
class BitmapRow {
 public:
  KILN_FN BitmapRow(const ProductJob<T>& job, i64 row)
      : job_(job),
        row_(row),
        bits_(job.bitmaps + 2 * job.words * blockIdx.x),
        ranks_(bits_ + job.words) {}

  /// Leaves the bitmap empty again.
  template <bool Fills>
  KILN_FN void run() const {
    const EntryRange words = mark_columns();
    u32 own = 0;
    for (i64 w = words.begin; w < words.end; ++w) own += __popc(__ldcg(bits_ + w));
    const u32 before = exclusive_sum_of_256(own);
    if constexpr (Fills) {
      list_columns(words, before);
      add_terms();
    } else if (threadIdx.x == bitmap_threads - 1) {
      job_.to.offsets[row_] = before + own;
    }
    for (i64 w = words.begin; w < words.end; ++w) __stcg(bits_ + w, 0);
    __syncthreads();
  }

 private:
  /// Gives this thread's share of the words that may have a mark.
  KILN_FN EntryRange mark_columns() const {
    __shared__ int least, most;
    if (threadIdx.x == 0) least = 0x7fffffff, most = 0;
    __syncthreads();
    const EntryRange entries = job_.a.row(row_);
    for (i64 e = entries.begin + warp_id(); e < entries.end; e += bitmap_threads / 32) {
      const EntryRange line = job_.b.row(job_.a.columns[e]);
      for (i64 t = line.begin + lane_id(); t < line.end; t += 32) {
        const i32 column = job_.b.columns[t];
        atomicOr(bits_ + column / 32, 1U << column % 32);
        if (t == line.begin) atomicMin(&least, column / 32);
        if (t == line.end - 1) atomicMax(&most, column / 32);
      }
    }
    __syncthreads();
    const i64 share = divide_up(most + 1 - least, bitmap_threads);
    const i64 first = least + threadIdx.x * share;
    return {first, lesser(first + share, i64(most) + 1)};
  }

  KILN_FN void list_columns(EntryRange words, u32 rank) const {
    const i64 first = job_.to.offsets[row_];
    for (i64 w = words.begin; w < words.end; ++w) {
      u32 bits = __ldcg(bits_ + w);
      if (bits != 0) ranks_[w] = rank;
      for (; bits != 0; bits &= bits - 1) job_.to.put(first + rank++, 32 * w + __ffs(bits) - 1, 0);
    }
    __syncthreads();
  }

  KILN_FN void add_terms() const {
    T* sums = job_.to.values + job_.to.offsets[row_];
    for (auto [e, end] = job_.a.row(row_); e < end; ++e) {
      const EntryRange line = job_.b.row(job_.a.columns[e]);
      for (i64 t = line.begin + threadIdx.x; t < line.end; t += bitmap_threads) {
        const i32 column = job_.b.columns[t];
        const u32 below = __ldcg(bits_ + column / 32) & ((1U << column % 32) - 1);
        sums[ranks_[column / 32] + __popc(below)] += job_.a.values[e] * job_.b.values[t];
      }
      __syncthreads();
    }
  }

  const ProductJob<T>& job_;
  i64 row_;
  u32* bits_;
  u32* ranks_;
};

template <class T, bool Fills>
KILN_FN void bitmap_rows(const ProductJob<T>& job) {
  await_earlier_work();
  for (u32 k = blockIdx.x; k < *job.listed.count; k += gridDim.x)
    BitmapRow<T>(job, job.listed.rows[k]).template run<Fills>();
}

}  // namespace kiln::skeleton::product
