// Radix selection (Alabi, Blanchard, Gordon and Steinbach 2012) in one launch, whose blocks all run
// at once.
//
// Each pass counts one more digit of the keys that share the digits found so far, until the keys up
// to the k-th's bin fit the room. Each block has a range of the keys, and keeps its own counts, so
// it then knows where its share of the result starts.
#pragma once

#include "families/top_k/job.hpp"
#include "kernels/cuda/grid_barrier.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Key>
class Selection {
  using B = Bits<Key>;
  static constexpr int threads = tuning::selection_threads;
  static constexpr int batch = 8;
  static constexpr int tile = threads * batch;
  static_assert(selection_bins == 2 * threads, "a thread looks after two bins");

 public:
  KILN_FN explicit Selection(const TopKJob& job) : job_(job), barrier_(job.counts->barrier) {
    begin_ = blockIdx.x * job.share;
    end_ = lesser(begin_ + job.share, job.candidates);
  }

  KILN_FN void run() {
    int passes = 0;
    _Pragma("unroll 1")
    do narrow(passes++);
    while (low_bits_ > 0 && all_.better + all_.in_bin > job_.room);
    const Kept earlier = kept_by_earlier_blocks();
    write(earlier);
    pad();
    if (gridDim.x > 1) leave_counts_zero(passes);
  }

 private:
  template <class T>
  struct Sums {
    T before;
    T total;
  };

  /// Over the block's threads. All call.
  template <class T>
  static KILN_FN Sums<T> sum_over_threads(T value) {
    __shared__ T warp_sums[32];
    const T through = warp_inclusive_scan<Add<T>>(value);
    __syncthreads();
    if (lane_id() == 31) warp_sums[warp_id()] = through;
    __syncthreads();
    const T own = warp_sums[lane_id()];
    const T warps = warp_inclusive_scan<Add<T>>(own);
    return {from_lane(warps - own, warp_id()) + through - value, from_lane(warps, 31)};
  }

  KILN_FN i64 index_of(i64 candidate) const {
    if (!job_.chunks) return candidate;
    const int shift = job_.chunk_shift;
    return job_.chunks[candidate >> shift] << shift | (candidate & ((1 << shift) - 1));
  }

  /// A warp's keys are consecutive.
  static KILN_FN int offset_of(int k) { return (warp_id() * batch + k) * 32 + lane_id(); }

  /// Calls f(rank, k) for each of this thread's keys in a tile.
  template <class F>
  KILN_FN void each_key(i64 start, F f) const {
    const int left = int(lesser(end_ - start, i64(tile))) - offset_of(0);
    if (left <= 0) return;
    const auto* from = static_cast<const KeyWord<Key>*>(job_.keys);
    B keys[batch];
    u32 absent = 0;
    if (job_.chunks) {
      KILN_UNROLL
      for (int k = 0; k < batch; ++k) {
        const i64 index = index_of(start + offset_of(0) + lesser(32 * k, left - 1));
        keys[k] = from[lesser(index, job_.n - 1)];
        absent |= u32(index >= job_.n) << k;
      }
    } else {
      from += start + offset_of(0);
      KILN_UNROLL
      for (int k = 0; k < batch; ++k) keys[k] = 32 * k < left ? from[32 * k] : 0;
    }
    absent |= ~0U << lesser((left + 31) / 32, batch);
    KILN_UNROLL
    for (int k = 0; k < batch; ++k) {
      if (!(absent >> k & 1)) f(rank(keys[k]), k);
    }
  }

  KILN_FN B rank(B key) const { return rank_of<Key>(key, B(job_.flip)); }

  KILN_FN void narrow(int pass) {
    __shared__ u32 counts[selection_bins];
    __shared__ int chosen;
    __shared__ Kept all_kept;
    const int bin = 2 * threadIdx.x;
    counts[bin] = counts[bin + 1] = 0;
    __syncthreads();
    low_bits_ = greater(low_bits_ - tuning::selection_digit_bits, 0);
    _Pragma("unroll 1")
    for (i64 start = begin_; start < end_; start += tile) {
      each_key(start, [&](B rank, int) {
        if (rank - least_ <= span_) atomicAdd(counts + u32((rank - least_) >> low_bits_), 1);
      });
    }
    __syncthreads();

    const u32 own[] = {counts[bin], counts[bin + 1]};
    unsigned long long all[] = {own[0], own[1]};
    if (gridDim.x > 1) {
      auto* totals = job_.counts->keys[pass] + bin;
      if (own[0]) atomicAdd(totals, all[0]);
      if (own[1]) atomicAdd(totals + 1, all[1]);
      barrier_.meet();
      all[0] = __ldcg(totals);
      all[1] = __ldcg(totals + 1);
    }
    const u64 before = all_.better + sum_over_threads(all[0] + all[1]).before;
    if (before < job_.k && before + all[0] + all[1] >= job_.k) {
      const bool is_second = before + all[0] < job_.k;
      chosen = bin + is_second;
      all_kept = is_second ? Kept{before + all[0], all[1]} : Kept{before, all[0]};
    }
    __syncthreads();
    least_ += B(chosen) << low_bits_;
    span_ = (B(1) << low_bits_) - 1;
    all_ = all_kept;
    better_ += (bin < chosen ? own[0] : 0) + (bin + 1 < chosen ? own[1] : 0);
    in_bin_ = bin == chosen ? own[0] : bin + 1 == chosen ? own[1] : 0;
  }

  KILN_FN Kept kept_by_earlier_blocks() {
    if (gridDim.x == 1) return {};
    u64* posted = static_cast<u64*>(job_.scratch);
    const u64 own = sum_over_threads(u64(in_bin_) << 32 | better_).total;
    if (threadIdx.x == 0) posted[blockIdx.x] = own;
    barrier_.meet();
    if (own == 0) end_ = begin_;
    Kept sum{};
    _Pragma("unroll 5")
    for (int block = lane_id(); block < blockIdx.x; block += 32) {
      const u64 both = __ldcg(posted + block);
      sum = {sum.better + u32(both), sum.in_bin + (both >> 32)};
    }
    return {warp_sum(sum.better), warp_sum(sum.in_bin)};
  }

  /// Of the keys in the last bin, the first are kept, as far as the room goes.
  KILN_FN void write(Kept earlier) const {
    constexpr u32 one_in_bin = 1 << 16;
    const u64 room_for_bin = job_.room - all_.better;
    _Pragma("unroll 1")
    for (i64 start = begin_; start < end_; start += tile) {
      u32 are_better = 0;
      u32 are_in_bin = 0;
      each_key(start, [&](B rank, int k) {
        are_better |= u32(rank < least_) << k;
        are_in_bin |= u32(rank - least_ <= span_) << k;
      });
      if (earlier.in_bin >= room_for_bin) are_in_bin = 0;
      if (!__syncthreads_or(are_better | are_in_bin)) continue;
      const Sums<u32> sums = sum_over_threads(__popc(are_better) + __popc(are_in_bin) * one_in_bin);
      u32 before = from_lane(sums.before, 0);
      _Pragma("unroll 1")
      for (int k = 0; __any_sync(all_lanes, (are_better | are_in_bin) >> k); ++k) {
        const u32 better = __ballot_sync(all_lanes, are_better >> k & 1);
        const u32 in_bin = __ballot_sync(all_lanes, are_in_bin >> k & 1);
        const u64 ties = earlier.in_bin + before / one_in_bin + __popc(in_bin & lanes_below());
        if (are_better >> k & 1 || (are_in_bin >> k & 1 && ties < room_for_bin)) {
          const i64 index = index_of(start + offset_of(k));
          keep(earlier.better + before % one_in_bin + __popc(better & lanes_below()) +
                   lesser(ties, room_for_bin),
               static_cast<const KeyWord<Key>*>(job_.keys)[index], index);
        }
        before += __popc(better) + __popc(in_bin) * one_in_bin;
      }
      earlier.better += sums.total % one_in_bin;
      earlier.in_bin += sums.total / one_in_bin;
    }
  }

  KILN_FN void keep(u64 place, B key, i64 index) const {
    if (job_.kept_keys) static_cast<KeyWord<Key>*>(job_.kept_keys)[place] = key;
    job_.kept_indices[place] = index;
  }

  KILN_FN void pad() const {
    const u64 first = all_.better + all_.in_bin + blockIdx.x * threads + threadIdx.x;
    for (u64 place = first; place < job_.room; place += gridDim.x * threads)
      keep(place, is_float<Key> || is_half<Key> ? ~B(0) : ~B(job_.flip), job_.n);
  }

  KILN_FN void leave_counts_zero(int passes) const {
    SelectionCounts& counts = *job_.counts;
    for (int k = blockIdx.x * threads + threadIdx.x; k < passes * selection_bins;
         k += gridDim.x * threads)
      counts.keys[k / selection_bins][k % selection_bins] = 0;
    barrier_.leave();
  }

  const TopKJob& job_;
  GridBarrier barrier_;
  i64 begin_;
  i64 end_;
  /// The ranks of the bin that holds the k-th key go from `least_` to `least_ + span_`.
  B least_ = 0;
  B span_ = ~B(0);
  int low_bits_ = 8 * sizeof(Key);
  Kept all_{};
  /// This thread's part of the block's own.
  u32 better_ = 0;
  u32 in_bin_ = 0;
};

template <class Key>
KILN_FN void select_best(const TopKJob& job) {
  await_earlier_work();
  Selection<Key>(job).run();
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
