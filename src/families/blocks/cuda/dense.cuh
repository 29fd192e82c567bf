// Dots with a block of vectors, and combinations of them. Each reads the block once.
#pragma once

#include "families/blocks/jobs.hpp"
#include "kernels/cuda/block.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// The vectors are dealt into groups of about equal size, and the grid's blocks among the groups.
/// A group's blocks take its tiles in turn, so all move through the vectors together.
template <class T>
class DotsShare {
  static constexpr int threads = tuning::block_dots_threads;
  static constexpr int most = tuning::dots_group;
  static constexpr int batch = tuning::dots_batch;

 public:
  KILN_FN DotsShare(const DotsJob& job, int live)
      : job_(job),
        live_(live),
        groups_((live + most - 1) / most),
        group_(blockIdx.x % groups_),
        member_(blockIdx.x / groups_),
        members_(
            int(lesser(i64(gridDim.x / groups_), divide_up(job.block.n + 1, threads * batch)))),
        first_(int(i64(live) * group_ / groups_)),
        count_(int(i64(live) * (group_ + 1) / groups_) - first_) {}

  /// All threads call.
  KILN_FN void run() const {
    __shared__ f64 sums[2 * most][threads];
    __shared__ bool is_last;
    if (member_ >= members_) return;
    multiply(sums);
    __syncthreads();
    f64* partials = job_.partials + group_ * members_ * 2 * most;
    each_sum(
        threads, [&](int s, int k) { return sums[s][k]; },
        [&](int s, f64 sum) { partials[s * members_ + member_] = sum; });
    __syncthreads();
    if (threadIdx.x == 0) is_last = arrives_last(job_.counters + group_, members_);
    __syncthreads();
    if (!is_last) return;
    each_sum(
        members_, [&](int s, int k) { return __ldcg(partials + s * members_ + k); },
        [&](int s, f64 sum) { job_.store<T>(first_ + s % most, s >= most, sum); });
  }

 private:
  KILN_FN void multiply(f64 (&sums)[2 * most][threads]) const {
    const VectorBlock& block = job_.block;
    const T* w = static_cast<const T*>(job_.w);
    const T* last = job_.pairs ? block.vector<T>(live_ - 1) : w;
    const T* vectors = block.vector<T>(first_);
    f64 own[2 * most] = {};
    for (i64 i = member_ * threads * batch + threadIdx.x; i < block.n;
         i += members_ * threads * batch) {
      T held[batch][most + 2];
      KILN_UNROLL
      for (int b = 0; b < batch; ++b) {
        const i64 at = i + b * threads;
        held[b][most] = at < block.n ? w[at] : 0;
        held[b][most + 1] = at < block.n ? last[at] : 0;
        KILN_UNROLL
        for (int k = 0; k < most; ++k)
          held[b][k] = at < block.n && k < count_ ? vectors[k * block.stride + at] : 0;
      }
      KILN_UNROLL
      for (const auto& element : held) {
        KILN_UNROLL
        for (int s = 0; s < 2 * most; ++s)
          own[s] += f64(element[s % most]) * element[most + s / most];
      }
    }
    KILN_UNROLL
    for (int s = 0; s < 2 * most; ++s) sums[s][threadIdx.x] = own[s];
  }

  /// Half a warp adds up the terms of each sum. A group of few vectors has sums without terms.
  template <class Term, class Take>
  KILN_FN void each_sum(int terms, Term term, Take take) const {
    constexpr int lanes = threads / (2 * most);
    const int s = threadIdx.x / lanes;
    const bool is_used = s % most < count_;
    f64 sum = 0;
    _Pragma("unroll 8")
    for (int k = threadIdx.x % lanes; k < (is_used ? terms : 0); k += lanes) sum += term(s, k);
    sum = warp_sum(sum, lanes);
    if (threadIdx.x % lanes == 0 && is_used) take(s, sum);
  }

  const DotsJob& job_;
  int live_, groups_, group_, member_, members_, first_, count_;
};

template <class T>
KILN_FN void block_dots(const DotsJob& job) {
  await_earlier_work();
  if (const int live = job.block.live_count(); live > 0) DotsShare<T>(job, live).run();
}

/// It starts at the vectors' end, which dots that came before have left in L2.
template <class T>
KILN_FN void combination(const CombinationJob& job) {
  constexpr int batch = 8;
  await_earlier_work();
  const int live = job.block.live_count();
  const i64 i = i64(gridDim.x - 1 - blockIdx.x) * tuning::combination_threads + threadIdx.x;
  if (live == 0 || i >= job.block.n) return;
  const T base = job.base ? static_cast<const T*>(job.base)[i] : 0;
  const T factor = job.factors ? static_cast<const T*>(job.factors)[i] : 1;
  T sum = 0;
  _Pragma("unroll 1")
  for (int first = 0; first < live; first += batch) {
    T elements[batch];
    KILN_UNROLL
    for (int k = 0; k < batch; ++k)
      elements[k] = first + k < live ? job.block.vector<T>(first + k)[i] : 0;
    KILN_UNROLL
    for (int k = 0; k < batch; ++k)
      sum += (first + k < live ? static_cast<const T*>(job.h)[first + k] : 0) * elements[k];
  }
  const T result = base + job.factor<T>() * sum;
  job.target<T>(live)[i] = result;
  if (job.copy) static_cast<T*>(job.copy)[i] = result * factor;
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
