// Rows of a product that have few entries in A. One thread merges the sorted rows of B that those
// name, so the result comes out sorted, and needs no table.
#pragma once

#include "algebra/product/job.hpp"
#include "kernels/cuda/block.cuh"

namespace kiln::skeleton::product {

/// Each way is a cursor in one row of B. All loops over them are unrolled, to stay in registers.
template <class T, bool Fills, int Ways>
class MergedRow {
 public:
  struct Entry {
    u32 column;
    T sum;
  };
  static constexpr u32 exhausted = ~0U;

  /// A row that does not fit has no entries.
  KILN_FN MergedRow(const ProductJob<T>& job, EntryRange entries) : b_(job.b) {
    i64 terms = 0;
#pragma unroll
    for (int k = 0; k < Ways; ++k) {
      const i64 e = entries.begin + k;
      const EntryRange line = e < entries.end ? b_.row(job.a.columns[e]) : EntryRange{};
      place_[k] = u32(line.begin);
      end_[k] = u32(line.end);
      factor_[k] = Fills && e < entries.end ? job.a.values[e] : T{};
      terms += line.size();
    }
    fits = entries.size() <= Ways && terms <= most_merged_terms;
#pragma unroll
    for (int k = 0; k < Ways; ++k) column_[k] = fits ? peek(k) : exhausted;
  }

  KILN_FN Entry next() {
    u32 least = exhausted;
#pragma unroll
    for (int k = 0; k < Ways; ++k) least = lesser(least, column_[k]);
    if (least == exhausted) return {exhausted, 0};
    // All loads are under way before the first sum waits for one.
    bool is_hit[Ways];
    T value[Ways];
#pragma unroll
    for (int k = 0; k < Ways; ++k) {
      is_hit[k] = column_[k] == least;
      value[k] = Fills && is_hit[k] ? __ldg(b_.values + place_[k]) : T{};
      place_[k] += is_hit[k];
      if (is_hit[k]) column_[k] = peek(k);
    }
    T sum = 0;
#pragma unroll
    for (int k = 0; k < Ways; ++k) {
      if (is_hit[k]) sum += factor_[k] * value[k];
    }
    return {least, sum};
  }

  bool fits;

 private:
  KILN_FN u32 peek(int k) const {
    return place_[k] < end_[k] ? u32(__ldg(b_.columns + place_[k])) : exhausted;
  }

  const SortedRows<T>& b_;
  u32 column_[Ways];
  u32 place_[Ways];
  u32 end_[Ways];
  T factor_[Ways];
};

/// A warp's threads each stage a few entries, and then write them together, in whole sectors.
template <class T, class Row>
KILN_FN void write_merged(Row& row, const NewRows<T>& to, i64 first, int length) {
  constexpr int batch = 8;
  __shared__ u32 columns[merged_threads][batch + 1];
  __shared__ T sums[merged_threads][batch + 1];
  const int lane = lane_id();
  for (; __any_sync(all_lanes, length > 0); first += batch, length -= batch) {
#pragma unroll 1
    for (int k = 0; k < lesser(length, batch); ++k) {
      const auto [column, sum] = row.next();
      columns[threadIdx.x][k] = column;
      sums[threadIdx.x][k] = sum;
    }
    __syncwarp();
    for (int turn = 0; turn < batch; ++turn) {
      const int owner = turn * (32 / batch) + lane / batch;
      const int thread = threadIdx.x - lane + owner;
      const int k = lane % batch;
      const i64 place = __shfl_sync(all_lanes, first, owner) + k;
      if (k < __shfl_sync(all_lanes, length, owner))
        to.put(place, columns[thread][k], sums[thread][k]);
    }
    __syncwarp();
  }
}

template <class T, bool Fills, int Ways>
KILN_FN void merged_rows(const ProductJob<T>& job) {
  await_earlier_work();
  const i64 i = i64(blockIdx.x) * merged_threads + threadIdx.x;
  const bool has_row = i < job.rows;
  MergedRow<T, Fills, Ways> row(job, has_row ? job.a.row(i) : EntryRange{});
  if (!row.fits) job.handed_on.rows[atomicAdd(job.handed_on.count, 1)] = i32(i);
  if constexpr (Fills) {
    const i64 first = has_row ? job.to.offsets[i] : 0;
    write_merged(row, job.to, first, has_row && row.fits ? int(job.to.offsets[i + 1] - first) : 0);
  } else {
    int length = 0;
    while (row.next().column != row.exhausted) ++length;
    if (has_row) job.to.offsets[i] = length;
  }
}

}  // namespace kiln::skeleton::product
