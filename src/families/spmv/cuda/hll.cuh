// HLL product. A hack stores slot k of all its rows side by side, so threads that walk neighbouring
// rows read whole lines. Each thread stops at its own row's length: padding is never read.
//
// The first blocks of the launch take the overflow rows, as balanced CSR tiles.
#pragma once

#include "families/spmv/cuda/csr_balanced.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// One thread's share of a row: the runs first, first + step, ... of its `length` entries.
template <int HackSize, class Form, class T>
KILN_FN T lane_product(const Matrix& matrix, const Hack& hack, const T* x, int lane, i32 row,
                       int length, int first, int step) {
  constexpr int run = Form::run;
  constexpr int batch = run == 1 ? 4 : 2;
  constexpr bool shared_pattern = Form::coding == Coding::diagonal;
  constexpr int index_stride = shared_pattern ? 1 : HackSize;
  const auto* indices = indices_of<typename Form::Index>(matrix, hack) +
                        (shared_pattern ? first : first * HackSize + lane);
  const T* values =
      static_cast<const T*>(matrix.values) + (i64(hack.first_slot) + first * run) * HackSize + lane;
  const i32 origin = shared_pattern ? row : hack.base;

  T sum = 0;
  _Pragma("unroll 1")
  for (int left = length / run - first; left > 0; left -= batch * step) {
    i32 columns[batch];
    T factors[batch][run];
    T terms[batch][run];
    KILN_UNROLL
    for (int b = 0; b < batch; ++b) {
      const bool present = b * step < left;
      columns[b] = !present ? 0 : shared_pattern ? *indices : load_once(indices);
      KILN_UNROLL
      for (int j = 0; j < run; ++j) {
        factors[b][j] = present && matrix.values ? load_once(values + j * HackSize) : T(1);
      }
      indices += step * index_stride;
      values += step * run * HackSize;
    }
    KILN_UNROLL
    for (int b = 0; b < batch; ++b) {
      const T* operands = x + (origin + columns[b]);
      KILN_UNROLL
      for (int j = 0; j < run; ++j) terms[b][j] = b * step < left ? operands[j] : T(0);
    }
    KILN_UNROLL
    for (int b = 0; b < batch; ++b) {
      KILN_UNROLL
      for (int j = 0; j < run; ++j) sum = op::fma(factors[b][j], terms[b][j], sum);
    }
  }
  return sum;
}

/// The block's rows, with `threads_per_row` threads of different warps on each. All threads call.
template <int HackSize, class Row, class T>
KILN_FN void hll_block(const Row& row, i64 block, T* shares, typename Row::State& sums) {
  const Matrix& matrix = row.matrix();
  const int step = int(matrix.threads_per_row);
  const int shift = __ffs(tuning::spmv_threads) - __ffs(step);
  const int rows = 1 << shift;
  const int share = threadIdx.x >> shift;
  const i64 place = block * rows + (threadIdx.x & (rows - 1));

  Lane lane{absent, 0};
  Hack hack{};
  if (place < matrix.hack_count * HackSize) {
    lane = matrix.lanes[place];
    hack = matrix.hacks[place / HackSize];
  }
  const i32 r = i32(row_of(place, lane));
  T product = with_form(hack, [&](auto form) {
    return lane_product<HackSize, decltype(form)>(
        matrix, hack, row.multiplied(), int(place % HackSize), r,
        lane.length == absent ? 0 : lane.length, share, step);
  });
  if (step > 1) {
    shares[threadIdx.x] = product;
    __syncthreads();
    for (int s = 1; share == 0 && s < step; ++s) product += shares[threadIdx.x + s * rows];
  }
  if (share == 0 && lane.length != absent) row.take(r, product, sums);
}

template <int HackSize, class Row>
KILN_FN void hll(const Launch& launch, Row row) {
  using Overflow = BalancedTile<Row>;
  extern __shared__ u64 dynamic_shared[];  // Small unless the matrix has an overflow.
  auto& shared = *reinterpret_cast<typename Overflow::Shared*>(dynamic_shared);
  await_earlier_work();
  row.resolve();
  const Matrix& matrix = row.matrix();
  const int tiles = matrix.csr.tile_count;
  const i64 blocks =
      divide_up(matrix.hack_count * HackSize * matrix.threads_per_row, tuning::spmv_threads);
  auto sums = Row::Fold::identity();
  for (i64 work = blockIdx.x; work < tiles + blocks; work += gridDim.x) {
    if (work < tiles) Overflow(launch, row, shared, int(work)).run(sums);
    else hll_block<HackSize>(row, work - tiles, shared.products, sums);
    if (!Row::folds) break;  // The grid has a block for each piece of work.
    if (work < tiles || matrix.threads_per_row > 1) __syncthreads();
  }
  finish_totals<tuning::spmv_threads>(launch, row, sums,
                                      ProductScratch::of_gpu(matrix.csr, gridDim.x).partials);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
