// Y = A X. A block takes one panel of X, and some rows of the matrix in the layout that it has.
#pragma once

#include "families/blocks/cuda/tile.cuh"
#include "families/spmv/cuda/hll.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Any HLL, and balanced CSR.
template <class T, int Width, int Count>
KILN_FN void spmm_decoded(const SpmmJob& job) {
  const Panel<T, Width, Count> panel(job, blockIdx.x % job.panels);
  const int work = blockIdx.x / job.panels;
  const int tiles = job.matrix.csr.tile_count;
  if (work < tiles) SpmmTile<T, Panel<T, Width, Count>>(job, panel, work).run();
  else spmm_lanes<T>(job, panel, work - tiles);
}

template <class T>
struct PlainEntries {
  const i32* columns;
  const T* values;
  const Csr& csr;

  KILN_FN PlainEntries(const Csr& csr, i64 start)
      : columns(csr.columns + (start << csr.wide_columns)),
        values(static_cast<const T*>(csr.values) + start),
        csr(csr) {}
  KILN_FN i32 column(int k) const { return columns[k << csr.wide_columns] - csr.base; }
  KILN_FN T value(int k) const { return csr.values ? values[k] : 1; }
  KILN_FN void ready() const { await_earlier_work(); }
};

/// CSR whose rows are alike: such a matrix is small, and needs the shortest chain of loads.
template <class T, int Width, int Count>
KILN_FN void spmm_direct(const SpmmJob& job) {
  const Panel<T, Width, Count> panel(job, blockIdx.x % job.panels);
  const i64 thread = i64(blockIdx.x / job.panels) * tuning::spmm_threads + threadIdx.x;
  const Csr& csr = job.matrix.csr;
  const i64 r = thread >> (__ffs(job.team) - 1);
  const i64 start = row_start(csr, lesser(r, csr.rows));
  const int length = int(row_start(csr, lesser(r + 1, csr.rows)) - start);
  const auto sums = panel.product(PlainEntries<T>(csr, start), 0, length, job.team);
  if (r < csr.rows && (threadIdx.x & (job.team - 1)) < job.lanes) panel.store(job.y, r, sums);
}

/// What `lane_product` needs to take a whole row of X for one element of x.
template <class Value, int Width, int Packs>
struct PanelRow {
  using T = Value;
  using X = typename Panel<T, Width, Packs>::Sums;
  struct Across {
    static KILN_FN X identity() { return {}; }
  };
  struct Pointer {
    const T* first;
    int pitch;  ///< From one row of X to the next,
    int gap;    ///< and from one of a row's packs to the next.

    KILN_FN Pointer operator+(i64 rows) const { return {first + rows * pitch, pitch, gap}; }
    KILN_FN X operator[](i64 row) const {
      X x;
      KILN_UNROLL
      for (int p = 0; p < Packs; ++p) x.packs[p] = load_pack<Width>(first + row * pitch + p * gap);
      return x;
    }
  };

  const SpmmJob& job;

  KILN_FN const Matrix& matrix() const { return job.matrix; }
  template <int Count, class Entry, class Present>
  static KILN_FN X add(X sums, Entry entry, const X (&x)[Count], Present /*present*/) {
    KILN_UNROLL
    for (int k = 0; k < Count; ++k) sums.add(entry(k), x[k]);
    return sums;
  }
};

/// HLL with a few columns: a thread has a row, as in a plain product, and X is staged as x would
/// be.
template <class T, int Width, int Count>
KILN_FN void spmm_narrow(const SpmmJob& job) {
  constexpr int threads = tuning::spmm_threads;
  using Row = PanelRow<T, Width, Count>;
  using Pointer = typename Row::Pointer;
  const Matrix& matrix = job.matrix;
  const Panel<T, Width, Count> panel(job, 0);
  const int window = int(blockIdx.x) - matrix.csr.tile_count;
  if (window < 0) return SpmmTile<T, Panel<T, Width, Count>>(job, panel, blockIdx.x).run();

  const i64 place = i64(window) * threads + threadIdx.x;
  const Seat seat(matrix, place, tuning::hack_size);
  const i32 r = i32(row_of(matrix, place, seat.lane));
  const Pointer x{static_cast<const T*>(job.x), Count * Width, Width};
  T* staged = &dynamic_shared<T>();
  await_earlier_work();
  if (matrix.stages) {
    const Stage stage(matrix, window);
    _Pragma("unroll 8")
    for (int k = threadIdx.x; k < stage.count * Count; k += threads) {
      copy_to_shared(reinterpret_cast<Pack<T, Width>*>(staged) + k % Count * job.staged + k / Count,
                     reinterpret_cast<const Pack<T, Width>*>((x + stage.columns[k / Count]).first) +
                         k % Count);
    }
    await_copies();
    __syncthreads();
  }
  const Values values(matrix.values, matrix.book);
  const auto sums = with_form(seat.hack, [&]<class Form>(Form) {
    if (Form::coding == Coding::narrow && matrix.stages) {
      return lane_product<tuning::hack_size, Form, tuning::spmm_narrow_batches>(
          Row{job}, values, seat, Pointer{staged, Width, job.staged * Width});
    }
    return lane_product<tuning::hack_size, Form, tuning::spmm_narrow_batches>(
        Row{job}, values, seat, x + (seat.hack.coding == Coding::diagonal ? r : seat.hack.base));
  });
  if (seat.is_taken()) panel.store(job.y, r, sums);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
