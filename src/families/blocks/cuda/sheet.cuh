// Y = A X by way of shared memory. A block takes some lanes of HLL, or one balanced tile. It
// decodes their entries, so that the cost of the layout is paid once for its whole panel of X.
#pragma once

#include "families/blocks/cuda/panel.cuh"
#include "families/spmv/cuda/entries.cuh"
#include "families/spmv/stored_row.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// A block's entries. `extra` is for whoever fills it.
template <class T>
struct Sheet {
  T* values = &dynamic_shared<T>();
  i32* columns;
  i32* extra;

  KILN_FN explicit Sheet(int capacity)
      : columns(reinterpret_cast<i32*>(values + capacity)), extra(columns + capacity) {}

  KILN_FN i32 column(int k) const { return columns[k]; }
  KILN_FN T value(int k) const { return values[k]; }
  KILN_FN void ready() const {}
};

/// Copies every `step`-th of a row's entries [first, end) to the sheet, where entry k goes to
/// `origin` + k. Its values lie `pitch` apart from `start` on.
template <class T, class Stored, class Source>
KILN_FN void fill_sheet(const Sheet<T>& sheet, int origin, const Stored& row, int first, int step,
                        int end, Source source, i64 start, int pitch) {
  constexpr int batch = tuning::spmm_loads;
  _Pragma("unroll 1")
  do {
    const auto present = [&](int k) { return first + k * step < end; };
    i32 columns[batch];
    T values[batch];
    if (first < end) {
      KILN_UNROLL
      for (int k = 0; k < batch; ++k) columns[k] = row.column(lesser(first + k * step, end - 1));
    }
    await_earlier_work();
    Factors<T>(source(), start).load(values, present, [&](int k) {
      return (first + k * step) * pitch;
    });
    KILN_UNROLL
    for (int k = 0; k < batch; ++k) {
      if (!present(k)) break;
      sheet.columns[origin + first + k * step] = columns[k];
      sheet.values[origin + first + k * step] = values[k];
    }
    first += batch * step;
  } while (first < end);
}

/// The sheet has a line for each row. A row that is longer than a line takes further passes.
template <class T, class Panel>
KILN_FN void spmm_lanes(const SpmmJob& job, const Panel& panel, i64 block) {
  const Matrix& matrix = job.matrix;
  const Sheet<T> sheet(job.capacity);
  const int rows = 1 << job.rows_shift;
  const int helpers = tuning::spmm_threads >> job.rows_shift;
  const int helper = threadIdx.x >> job.rows_shift;
  const int own = threadIdx.x & (rows - 1);
  const int line = job.line;
  for (int done = 0;; done += line) {
    const LaneRow row(matrix, block * rows + own);
    const int end = lesser(row.length, done + line);
    if (helper == 0) sheet.extra[2 * own] = end > done || done == 0 ? i32(row.number) : -1;
    if (helper == 0) sheet.extra[2 * own + 1] = end - done;
    fill_sheet(
        sheet, own * line - done, row, done + helper, helpers, end,
        [&] { return Values(matrix.values, matrix.book, job.panels > 1 || matrix.fits_l2); },
        row.slot(0), 1 << matrix.hack_shift);
    const bool has_more = __syncthreads_or(row.length > end);
    const int shift = __ffs(job.team) - 1;
    for (int r = threadIdx.x >> shift; r < rows; r += tuning::spmm_threads >> shift) {
      const auto sums = panel.product(sheet, r * line, r * line + sheet.extra[2 * r + 1], job.team);
      if (sheet.extra[2 * r] >= 0 && (threadIdx.x & (job.team - 1)) < job.lanes)
        panel.store(job.y, sheet.extra[2 * r], sums, done > 0);
    }
    if (!has_more) return;
    __syncthreads();
  }
}

/// The part of a split row that lies in a tile goes to the tile's pieces: to the first if the row
/// began earlier. A row that is long for its tile goes to the whole block.
template <class T, class Panel>
KILN_FN void spmm_tile(const SpmmJob& job, const Panel& panel, int tile) {
  constexpr int threads = tuning::spmm_threads;
  constexpr int warps = threads / 32;
  __shared__ int long_rows[tuning::spmm_long_share];
  __shared__ int long_count;
  __shared__ typename Panel::Sums warp_sums[warps][tuning::spmm_most_lanes];
  const Csr& csr = job.matrix.csr;
  const Sheet<T> sheet(job.capacity);
  u16* starts = reinterpret_cast<u16*>(sheet.extra);
  const Tile begin = csr.tiles[tile];
  const int entries = int(csr.tiles[tile + 1].entry - begin.entry);
  const int ending = int(csr.tiles[tile + 1].row - begin.row);
  const bool continues = row_start(csr, begin.row) < begin.entry;
  for (int r = threadIdx.x; r <= ending; r += threads)
    starts[r] = u16(greater(row_start(csr, begin.row + r) - begin.entry, i64(0)));
  if (threadIdx.x == 0) starts[ending + 1] = u16(entries);
  if (threadIdx.x == 0) long_count = 0;
  CsrRow all(job.matrix, csr.rows);
  all.start = begin.entry;
  fill_sheet(
      sheet, 0, all, threadIdx.x, threads, entries,
      [&] { return Values(csr.values, csr.book, job.panels > 1); }, begin.entry, 1);
  __syncthreads();

  const auto store = [&](int r, const auto& sums) {
    const i32* numbers = job.matrix.overflow_rows;
    if (r == 0 && continues) panel.store(job.pieces, 2 * i64(tile), sums);
    else if (r == ending) panel.store(job.pieces, 2 * i64(tile) + 1, sums);
    else panel.store(job.y, numbers ? numbers[begin.row + r] : begin.row + r, sums);
  };
  const int rows = ending + (starts[ending] < entries);
  int team = 32;
  while (team > job.lanes && team * rows > threads) team /= 2;
  const int longest =
      greater(entries / tuning::spmm_long_share, tuning::spmm_long_run * team / job.lanes);
  const int member = threadIdx.x & (team - 1);
  for (int first = 0; first < rows; first += threads / team) {
    const int r = first + threadIdx.x / team;
    const int length = r < rows ? starts[r + 1] - starts[r] : 0;
    if (length > longest && member == 0) long_rows[atomicAdd(&long_count, 1)] = r;
    const int start = r < rows ? starts[r] : 0;
    const auto sums = panel.product(sheet, start, length > longest ? 0 : start + length, team);
    if (r < rows && length <= longest && member < job.lanes) store(r, sums);
  }
  for (int k = 0; __syncthreads(), k < long_count; ++k) {
    const int r = long_rows[k];
    const auto edge = [&](int warp) {
      return starts[r] + (starts[r + 1] - starts[r]) * warp / warps;
    };
    auto sums = panel.product(sheet, edge(warp_id()), edge(warp_id() + 1), 32);
    if (lane_id() < job.lanes) warp_sums[warp_id()][lane_id()] = sums;
    __syncthreads();
    if (threadIdx.x < job.lanes) {
      _Pragma("unroll 1")
      for (int w = 1; w < warps; ++w) sums.add(1, warp_sums[w][threadIdx.x]);
      store(r, sums);
    }
  }
}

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
  _Pragma("unroll 8")
  for (i64 t = tile + 1; t <= (end.row + row.start + row.length) / csr.tile_items; ++t)
    sum += pieces[2 * t * job.columns];
  static_cast<T*>(job.y)[row.number * job.columns + column] = sum;
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
