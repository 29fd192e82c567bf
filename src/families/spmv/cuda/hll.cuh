// The product in hacked ELLPACK, or HLL (Filippone, Cardellini, Barbieri and Fanfarillo 2017), with
// its rows sorted in windows as in SELL-C-σ (Kreutzer and others 2014). A hack is a group of rows
// that are padded to one length. It stores slot k of all its rows side by side, so threads that
// walk neighbouring rows read whole lines. Each thread stops at its own row's length: padding is
// never read.
//
// Where the rows are clustered, a block first stages in shared memory the elements of x that its
// window names, each once. The first blocks of the launch take the overflow rows, as balanced CSR
// tiles.
#pragma once

#include "families/spmv/cuda/csr_balanced.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// What a thread knows of its row.
struct Seat {
  Lane lane{absent, 0, 0};
  Hack hack{};
  int number;  ///< Of the lane, in its hack.

  KILN_FN Seat(const Matrix& matrix, i64 place, int hack_size) : number(int(place % hack_size)) {
    if (place >= matrix.hack_count * hack_size) return;
    lane = matrix.lanes[place];
    hack = matrix.hacks[place / hack_size];
  }
  KILN_FN bool is_taken() const { return lane.length != absent; }
};

/// Part `number` of the 2^`shift` equal parts of a hack's width.
struct Share {
  int number = 0;
  int shift = 0;
};

/// One thread's share of a row. The indices count from `x`.
template <int HackSize, class Form, int Batch, class Reader, class Row, class Pointer>
KILN_FN auto sum_runs(const Row& row, Values values, const Seat& seat, Pointer x, Share share) {
  using X = typename Row::X;
  const Matrix& matrix = row.matrix();
  constexpr int run = Form::run;
  const int most = (seat.hack.width / run + (1 << share.shift) - 1) >> share.shift;
  const int first = share.number * most;
  const int patterns = seat.hack.last_pattern + 1;
  const auto* indices =
      indices_of<typename Form::Index>(matrix, seat.hack) + (first * patterns + seat.lane.pattern);
  Reader reader(values, (i64(seat.hack.first_slot) + first * run) * HackSize + seat.number);

  auto sum = Row::Across::identity();
  _Pragma("unroll 1")
  for (int left = lesser((seat.is_taken() ? seat.lane.length / run : 0) - first, most); left > 0;
       left -= Batch) {
    const auto present = [&](int k) { return k / run < left; };
    i32 columns[Batch];
    KILN_UNROLL
    for (int b = 0; b < Batch; ++b, indices += patterns)
      columns[b] = b < left ? stream(indices, values.policy) : 0;
    typename Reader::Held held[Batch * run];
    reader.template load<(run > 1)>(held, present, [](int k) { return k * HackSize; });
    reader.advance(Batch * run * HackSize);
    X terms[Batch * run];
    KILN_UNROLL
    for (int k = 0; k < Batch * run; ++k)
      terms[k] = present(k) ? (x + columns[k / run])[k % run] : X{};
    sum = row.add(sum, [&](int k) { return reader.factor(held[k]); }, terms, present);
  }
  return sum;
}

template <int HackSize, class Form, tuning::Batches Batch, class Row, class Pointer>
KILN_FN auto lane_product(const Row& row, Values values, const Seat& seat, Pointer x,
                          Share share = {}) {
  using T = typename Row::T;
  if constexpr (Form::run == 1) {
    if (values.coding == ValueCoding::dictionary)
      return sum_runs<HackSize, Form, Batch.codes, Codes<T>>(row, values, seat, x, share);
  }
  constexpr int batch = Form::run == 1 ? Batch.singles : Batch.runs;
  return sum_runs<HackSize, Form, batch, Factors<T>>(row, values, seat, x, share);
}

/// Asks L2 for what a later block will start with. It may name addresses past an array's end.
template <int HackSize>
KILN_FN void look_ahead(const Matrix& matrix, Values values, const Seat& seat, i64 place) {
  const i64 later = place + tuning::hll_rows_ahead;
  if (later >= matrix.hack_count * HackSize) return;
  prefetch(matrix.lanes + later);
  prefetch(matrix.hacks + later / HackSize);
  prefetch(values.data + i64(seat.hack.first_slot) * HackSize +
           i64(tuning::hll_rows_ahead + seat.number) * seat.hack.width);
}

/// The block's rows, with `step` threads of different warps on each. All threads call.
template <int HackSize, tuning::Batches Batch, class Row>
KILN_FN void hll_block(Row& row, i64 block, int step, typename Row::State& sums) {
  const Matrix& matrix = row.matrix();
  const int shift = __ffs(tuning::spmv_threads) - __ffs(step);
  const int rows = 1 << shift;
  const int share = step == 1 ? 0 : threadIdx.x >> shift;
  const i64 place = block * rows + (threadIdx.x & (rows - 1));
  const Seat seat(matrix, place, HackSize);
  await_operands(row);
  const Values values(matrix.values, matrix.book, matrix.fits_l2);
  if (values.coding == ValueCoding::dictionary && seat.hack.width <= tuning::hll_short_width)
    look_ahead<HackSize>(matrix, values, seat, place);

  const i32 r = i32(row_of(place, seat.lane));
  const auto* x = row.multiplied() + (seat.hack.coding == Coding::diagonal ? r : seat.hack.base);
  auto product = with_form(seat.hack, [&]<class Form>(Form) {
    return lane_product<HackSize, Form, Batch>(row, values, seat, x, {share, __ffs(step) - 1});
  });
  if (step > 1) {
    auto* shares = &dynamic_shared<typename Row::Sum>();
    shares[threadIdx.x] = product;
    __syncthreads();
    for (int s = 1; share == 0 && s < step; ++s)
      product = Row::Across::combine(product, shares[threadIdx.x + s * rows]);
  }
  if (share == 0 && seat.is_taken()) row.take(r, product, sums);
}

/// All threads call.
template <class Row, class X>
KILN_FN void stage_columns(Row& row, Stage stage, X* staged) {
  constexpr int threads = tuning::spmv_threads;
  constexpr int batch = 5;
  int first = threadIdx.x;
  do {
    i32 columns[batch];
    KILN_UNROLL
    for (int k = 0; k < batch; ++k)
      columns[k] =
          first + k * threads < stage.count ? stream(stage.columns + first + k * threads) : -1;
    if (first < threads) await_operands(row);
    X elements[batch];
    KILN_UNROLL
    for (int k = 0; k < batch; ++k)
      elements[k] = columns[k] >= 0 ? row.multiplied()[columns[k]] : X{};
    KILN_UNROLL
    for (int k = 0; k < batch; ++k) {
      if (columns[k] >= 0) staged[first + k * threads] = elements[k];
    }
    first += batch * threads;
  } while (first < stage.count);
  __syncthreads();
}

/// One window, with a thread on each row. All threads call.
template <int HackSize, class Row>
KILN_FN void staged_block(Row& row, i64 window, typename Row::State& sums) {
  static_assert(tuning::hll_window == tuning::spmv_threads);
  const Matrix& matrix = row.matrix();
  const i64 place = window * tuning::hll_window + threadIdx.x;
  const Stage stage(matrix, window);
  const Seat seat(matrix, place, HackSize);
  const i32 r = i32(row_of(matrix, place, seat.lane));
  auto* staged = &dynamic_shared<typename Row::X>();
  stage_columns(row, stage, staged);
  const Values values(matrix.values, matrix.book);
  const auto product = with_form(seat.hack, [&]<class Form>(Form) {
    if constexpr (Form::coding == Coding::narrow)
      return lane_product<HackSize, Form, tuning::staged_batches>(row, values, seat, staged);
    else
      return lane_product<HackSize, Form, tuning::hll_batches(Row::value_bytes, true)>(
          row, values, seat, row.multiplied());
  });
  if (seat.is_taken()) row.take(r, product, sums);
}

template <int HackSize, bool Staged = false, class Row>
KILN_FN void hll(const Launch& launch, Row row) {
  using Overflow = BalancedTile<Row>;
  auto& shared = dynamic_shared<typename Overflow::Shared>();  // As much of it as is needed.
  const Matrix& matrix = row.matrix();
  const int tiles = matrix.csr.tile_count;
  const i64 blocks =
      divide_up(matrix.hack_count * HackSize * matrix.threads_per_row, tuning::spmv_threads);
  if (blocks == 0) await_operands(row);
  auto sums = Row::Fold::identity();
  // Each round moves a block on by one. Or some would always get a sorted window's longest rows.
  u32 own = blockIdx.x;
  for (i64 first = 0; first + own < tiles + blocks;
       first += gridDim.x, own = own + 1 < gridDim.x ? own + 1 : 0) {
    const i64 work = first + own;
    if (work < tiles) Overflow(launch, row, shared, int(work)).run(sums);
    else if constexpr (Staged) staged_block<HackSize>(row, work - tiles, sums);
    else
      hll_block<HackSize, tuning::hll_batches(Row::value_bytes, Row::folds)>(
          row, work - tiles, matrix.threads_per_row, sums);
    if (!Row::folds) break;  // The grid has a block for each piece of work.
    if (Staged || work < tiles || matrix.threads_per_row > 1) __syncthreads();
  }
  finish_totals<tuning::spmv_threads>(launch, row, sums, product_totals(matrix.csr, gridDim.x));
}

/// For short rows, with a thread on each and no overflow. They wait for their loads more than for
/// their bytes, so this does without all else, and more of its threads fit an SM.
template <int HackSize, class Row>
KILN_FN void hll_short(const Launch& launch, Row row) {
  static_assert(HackSize == tuning::hack_size, "the generator gives only that size its variants");
  const i64 blocks = divide_up(row.matrix().hack_count * HackSize, tuning::spmv_threads);
  auto sums = Row::Fold::identity();
  i64 block = blockIdx.x;
  do {
    hll_block<HackSize, tuning::short_batches(Row::value_bytes)>(row, block, 1, sums);
    block += gridDim.x;
  } while (Row::folds && block < blocks);
  finish_totals<tuning::spmv_threads>(launch, row, sums, {gridDim.x});
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
