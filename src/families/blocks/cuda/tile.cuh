// Y = A X on one balanced tile. Each group of threads takes an equal share of the entries, whatever
// rows they belong to. A row that several groups share is finished by the last of them, and one
// that several tiles share by a second launch.
#pragma once

#include "families/blocks/cuda/sheet.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class T, class Panel>
class SpmmTile {
  using Sums = typename Panel::Sums;
  static constexpr int threads = tuning::spmm_threads;
  static constexpr int batch = Panel::batch;

 public:
  KILN_FN SpmmTile(const SpmmJob& job, const Panel& panel, int tile)
      : job_(job),
        csr_(job.matrix.csr),
        panel_(panel),
        sheet_(job.capacity),
        tile_(tile),
        begin_(csr_.tiles[tile]),
        entries_(int(csr_.tiles[tile + 1].entry - begin_.entry)),
        ending_(int(csr_.tiles[tile + 1].row - begin_.row)),
        continues_(row_start(csr_, begin_.row) < begin_.entry) {}

  /// All threads call.
  KILN_FN void run() const {
    __shared__ Sums tails[threads];
    const bool has_empty_rows = decode();
    const int shift = __ffs(job_.lanes) - 1;
    const int share = ((entries_ << shift) + threads - 1) / threads | 1;  // Odd, for the banks.
    const int group = threadIdx.x >> shift;
    const int first = group * share;
    const int end = lesser(first + share, entries_);

    Sums sums{};
    Sums head{};
    int head_row = -1;
    _Pragma("unroll 1")
    for (int at = first; at < end; at += batch) {
      Sums rows[batch];
      KILN_UNROLL
      for (int k = 0; k < batch; ++k)
        rows[k] = panel_.row_of_x(sheet_.column(lesser(at + k, end - 1)));
      KILN_UNROLL
      for (int k = 0; k < batch; ++k) {
        if (at + k >= end) break;
        sums.add(sheet_.value(at + k), rows[k]);
        const int row = ended()[at + k];
        if (row < 0) continue;
        if (head_row >= 0) store(row, sums);
        else head = sums, head_row = row;
        sums = {};
      }
    }
    tails[threadIdx.x] = sums;
    __syncthreads();
    if (head_row >= 0) {
      _Pragma("unroll 4")
      for (int back = group - starts()[head_row] / share; back > 0; --back)
        head.add(1, tails[threadIdx.x - (back << shift)]);
      store(head_row, head);
    }
    for (int r = group; has_empty_rows && r < ending_; r += threads >> shift) {
      if (starts()[r] == starts()[r + 1]) store(r, {});
    }
  }

 private:
  /// For each entry, the row that ends with it in this tile, or -1.
  KILN_FN i16* ended() const { return reinterpret_cast<i16*>(sheet_.extra); }
  KILN_FN i16* starts() const { return ended() + entries_; }

  /// Says whether any row that ends here has no entry here.
  KILN_FN bool decode() const {
    for (int r = threadIdx.x; r <= ending_; r += threads)
      starts()[r] = i16(greater(row_start(csr_, begin_.row + r) - begin_.entry, i64(0)));
    if (threadIdx.x == 0) starts()[ending_ + 1] = i16(entries_);
    for (int e = threadIdx.x; e < entries_; e += threads) ended()[e] = -1;
    CsrRow all(job_.matrix, csr_.rows);
    all.start = begin_.entry;
    fill_sheet(
        sheet_, 0, all, threadIdx.x, threads, entries_,
        [&] { return Values(csr_.values, csr_.book, job_.panels > 1); }, begin_.entry, 1);
    __syncthreads();
    bool is_empty = false;
    for (int r = threadIdx.x; r <= ending_; r += threads) {
      if (starts()[r] < starts()[r + 1]) ended()[starts()[r + 1] - 1] = i16(r);
      else is_empty |= r < ending_;
    }
    return __syncthreads_or(is_empty);
  }

  /// The part of a split row goes to the tile's pieces: to the first if the row began earlier.
  KILN_FN void store(int r, const Sums& sums) const {
    const bool began_earlier = r == 0 && continues_;
    const bool is_piece = began_earlier || r == ending_;
    const i32* numbers = job_.matrix.overflow_rows;
    const i64 row = is_piece  ? 2 * i64(tile_) + !began_earlier
                    : numbers ? numbers[begin_.row + r]
                              : begin_.row + r;
    panel_.store(is_piece ? job_.pieces : job_.y, row, sums);
  }

  const SpmmJob& job_;
  const Csr& csr_;
  const Panel& panel_;
  Sheet<T> sheet_;
  int tile_;
  Tile begin_;
  int entries_;
  int ending_;  ///< The rows that end in the tile.
  bool continues_;
};

/// A second pass adds up the pieces of each split row, with a thread for each column of the tile in
/// which it starts.
template <class T>
KILN_FN void join_pieces(const SpmmJob& job) {
  const Csr& csr = job.matrix.csr;
  const i64 i = i64(blockIdx.x) * tuning::spmm_threads + threadIdx.x;
  const i64 tile = lesser(i / job.columns, i64(csr.tile_count - 1));
  const i64 column = i - tile * job.columns;
  const Tile end = csr.tiles[tile + 1];
  const CsrRow row(job.matrix, end.row);
  const bool starts =
      row.number >= 0 && row.start >= csr.tiles[tile].entry && row.start < end.entry;
  await_earlier_work();
  if (!starts || column >= job.columns) return;
  const T* pieces = static_cast<const T*>(job.pieces) + column;
  T sum = pieces[(2 * tile + 1) * job.columns];
  _Pragma("unroll 16")
  for (i64 t = tile + 1; t <= (end.row + row.start + row.length) / csr.tile_items; ++t)
    sum += pieces[2 * t * job.columns];
  static_cast<T*>(job.y)[row.number * job.columns + column] = sum;
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
