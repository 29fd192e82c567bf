// CSR product with the work split evenly, whatever the row lengths.
//
// Entries and row ends form one sequence, cut into tiles of equal length; a cut that falls in a short
// row moves back to that row's start. A block multiplies its tile's entries into shared memory, then
// sums them by row. A long row that is cut leaves one piece in each of its tiles, and whichever tile
// arrives last adds the pieces in order, so timing cannot change the bits.
#pragma once

#include "common/sparse.hpp"
#include "cuda/totals.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Row>
class BalancedTile {
  using T = typename Row::T;
  static constexpr int threads = tuning::spmv_threads;
  static constexpr int capacity = tuning::most_tile_items + tuning::short_row;

 public:
  struct Shared {
    T products[capacity];
    u16 starts[capacity + 2];  ///< Where each row begins among the products.
    T pieces[2];               ///< Of the row that began earlier, and of the row that ends later.
    bool continues;            ///< The first row began in an earlier tile.
  };

  KILN_FN BalancedTile(const Launch& launch, const Row& row, Shared& shared, int tile)
      : launch_(launch), row_(row), csr_(row.matrix().csr), shared_(shared), tile_(tile),
        begin_(csr_.tiles[tile]),
        entries_(int(csr_.tiles[tile + 1].entry - begin_.entry)),
        rows_(int(csr_.tiles[tile + 1].row - begin_.row)) {}

  /// All threads call.
  KILN_FN void run(Accumulator<Row>& sums) {
    multiply();
    __syncthreads();
    const bool continues = shared_.continues;
    const bool goes_on = shared_.starts[rows_] < entries_;
    sum_rows(rows_ + goes_on, continues, sums);
    if (!csr_.has_split_rows) return;
    __syncthreads();
    if (warp_id() == 0 && continues) hand_over(begin_.row, 0);
    if (warp_id() == 1 && goes_on && !(continues && rows_ == 0)) hand_over(begin_.row + rows_, 1);
    if (HasTotals<Row> && threadIdx.x == 0 && !(continues && rows_ > 0)) {
      split_totals()[tile_] = Accumulator<Row>::identity();
    }
  }

  /// Partial totals that follow those of the blocks: one for the split row that ends in each tile.
  static KILN_FN int extra_totals(const Csr& csr) { return csr.has_split_rows ? csr.tile_count : 0; }

 private:
  KILN_FN void multiply() {
    constexpr int batch = 4;
    const T* values = static_cast<const T*>(csr_.values);
    const T* x = row_.multiplied();
    for (int first = threadIdx.x; first < greater(entries_, rows_ + 1); first += batch * threads) {
      i32 columns[batch];
      T factors[batch];
      i64 starts[batch];
      KILN_UNROLL
      for (int k = 0; k < batch; ++k) {
        const int e = first + k * threads;
        const i64 entry = begin_.entry + e;
        columns[k] = e < entries_ ? __ldcs(csr_.columns + (entry << csr_.wide_columns)) : 0;
        factors[k] = e < entries_ && values ? __ldcs(values + entry) : T(1);
        starts[k] = e <= rows_ ? row_start(csr_, begin_.row + e) : 0;
      }
      KILN_UNROLL
      for (int k = 0; k < batch; ++k) {
        if (first + k * threads < entries_) factors[k] *= x[columns[k] - csr_.base];
      }
      KILN_UNROLL
      for (int k = 0; k < batch; ++k) {
        const int e = first + k * threads;
        if (e < entries_) shared_.products[e] = factors[k];
        if (e <= rows_) shared_.starts[e] = u16(greater(starts[k] - begin_.entry, i64(0)));
      }
      if (first == 0) {
        shared_.continues = starts[0] < begin_.entry;
        shared_.starts[rows_ + 1] = u16(entries_);
      }
    }
  }

  /// Gives each row as many lanes as the tile can spare, and the whole warp to a row that is long.
  KILN_FN void sum_rows(int count, bool continues, Accumulator<Row>& sums) {
    const int shift = count > threads / 2 ? 0 : lesser(31 - __clz(threads / greater(count, 1)), 5);
    const int lanes = 1 << shift;
    const int lane = threadIdx.x % lanes;
    for (int first = 0; first < count; first += threads >> shift) {
      const int r = first + (threadIdx.x >> shift);
      const int begin = r < count ? shared_.starts[r] : 0;
      const int end = r < count ? shared_.starts[r + 1] : 0;
      const bool is_long = lanes < 32 && end - begin > 32 * lanes;
      T sum = sum_products(begin + lane, is_long ? 0 : end, lanes);
      for (u32 todo = __ballot_sync(all_lanes, is_long && lane == 0); todo; todo &= todo - 1) {
        const int owner = __ffs(todo) - 1;
        const T whole = sum_products(from_lane(begin, owner) + lane_id(), from_lane(end, owner), 32);
        if (lane_id() == owner) sum = whole;
      }
      if (r >= count || lane != 0) continue;
      if (r == 0 && continues) shared_.pieces[0] = sum;
      else if (r == rows_) shared_.pieces[1] = sum;
      else take_product(row_, matrix_row(begin_.row + r), sum, sums);
    }
  }

  KILN_FN T sum_products(int begin, int end, int lanes) const {
    T sum = 0;
    _Pragma("unroll 2")
    for (int e = begin; e < end; e += lanes) sum += shared_.products[e];
    return warp_reduce<Sum>(sum, lanes);
  }

  /// One warp publishes this tile's piece of row r, and finishes the row if no piece is missing.
  KILN_FN void hand_over(i64 r, int which) {
    const int first = int((r + row_start(csr_, r)) / csr_.tile_items);
    const int last = int((r + row_start(csr_, r + 1)) / csr_.tile_items);
    bool finishes = false;
    if (lane_id() == 0) {
      all_pieces()[2 * tile_ + which] = shared_.pieces[which];
      finishes = arrives_last(launch_.counters + 1 + first, last - first + 1);
    }
    if (!__any_sync(all_lanes, finishes)) return;
    T sum = 0;
    _Pragma("unroll 4")
    for (int t = first + lane_id(); t <= last; t += 32) sum += __ldcg(all_pieces() + 2 * t + (t == first));
    sum = warp_reduce<Sum>(sum);
    if (lane_id() != 0) return;
    auto terms = Accumulator<Row>::identity();
    take_product(row_, matrix_row(r), sum, terms);
    if (HasTotals<Row>) split_totals()[last] = terms;
  }

  KILN_FN i64 matrix_row(i64 r) const {
    const i32* rows = row_.matrix().overflow_rows;
    return rows ? rows[r] : r;
  }

  KILN_FN Accumulator<Row>* split_totals() const {
    return static_cast<Accumulator<Row>*>(launch_.scratch) + gridDim.x;
  }

  KILN_FN T* all_pieces() const {
    const u64 end = u64(split_totals() + csr_.tile_count);
    return reinterpret_cast<T*>((end + 7) / 8 * 8);
  }

  const Launch& launch_;
  const Row& row_;
  const Csr& csr_;
  Shared& shared_;
  int tile_;
  Tile begin_;
  int entries_;
  int rows_;  ///< Those that end in this tile.
};

template <class Row>
KILN_FN void csr_balanced(const Launch& launch, Row row) {
  __shared__ typename BalancedTile<Row>::Shared shared;
  await_earlier_work();
  row.resolve();
  const Csr& csr = row.matrix().csr;
  auto sums = Accumulator<Row>::identity();
  for (int tile = blockIdx.x; tile < csr.tile_count; tile += gridDim.x) {
    BalancedTile<Row>(launch, row, shared, tile).run(sums);
    if (!HasTotals<Row>) break;  // The grid has a block for each tile.
    __syncthreads();
  }
  finish_totals<tuning::spmv_threads>(launch, row, sums, BalancedTile<Row>::extra_totals(csr));
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
