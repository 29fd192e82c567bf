// CSR product with the work split evenly, whatever the row lengths: the merge-based SpMV of Merrill
// and Garland (2016).
//
// Entries and row ends form one sequence, cut into tiles of equal length; a cut that falls in a
// short row moves back to that row's start. A block multiplies its tile's entries into shared
// memory, then sums them by row. A long row that is cut leaves one piece in each of its tiles, and
// whichever tile arrives last adds the pieces in order, so timing cannot change the bits.
#pragma once

#include "families/spmv/cuda/entries.cuh"
#include "kernels/cuda/totals.cuh"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Where a tile leaves its pieces of split rows. They are stamped, since a fence would empty the
/// L1 cache, which holds x for the whole SM.
template <class T>
struct alignas(16) Relay {
  u64 words[4];
  u32 arrivals;  ///< Of the row whose first piece is here.

  KILN_FN void put(int which, T piece) { Stamped<T>::post(words, which, piece, 1); }

  /// The piece was sent before its tile arrived, so the wait is short. Leaves zeros for the next
  /// launch.
  KILN_FN T take(int which) {
    Stamped<T> piece;
    do piece.read(words, which);
    while (!piece.has(1));
    Stamped<T>::erase(words, which);
    return piece.value();
  }
};
static_assert(sizeof(Relay<f64>) == relay_bytes);

/// With `Popular`, a block has several groups of threads, each on a tile: see cuda/popular.cuh.
template <class Row, bool Popular = false>
class BalancedTile {
  using T = typename Row::T;
  using X = typename Row::X;
  using Across = typename Row::Across;
  using Sum = typename Row::Sum;
  static constexpr int threads = tuning::spmv_threads;
  static constexpr int capacity = tuning::tile_capacity;
  static constexpr int parts = 2;  ///< A tile is multiplied in so many.
  static constexpr int batch = capacity / threads / parts;

 public:
  struct Shared {
    Sum products[capacity];
    u16 starts[capacity + 2];  ///< Where each row begins among the products.
    Sum pieces[2];             ///< Of the row that began earlier, and of the row that ends later.
    i64 edges[2][2];           ///< Where each of those two rows starts and ends.
  };
  static_assert(sizeof(Shared) <= tuning::tile_shared_bytes(Row::value_bytes));

  KILN_FN BalancedTile(const Launch& launch, Row& row, Shared& shared, int tile,
                       const X* popular = nullptr)
      : launch_(launch),
        row_(row),
        csr_(row.matrix().csr),
        shared_(shared),
        popular_(popular),
        tile_(tile),
        begin_(csr_.tiles[tile]),
        entries_(int(csr_.tiles[tile + 1].entry - begin_.entry)),
        rows_(int(csr_.tiles[tile + 1].row - begin_.row)) {}

  /// All threads call.
  KILN_FN void run(typename Row::State& sums) {
    multiply();
    synchronize();
    const bool continues = shared_.edges[0][0] < begin_.entry;
    const bool goes_on = shared_.starts[rows_] < entries_;
    if (rows_ == 0) sum_single_row(continues);
    else sum_rows(rows_ + goes_on, continues, sums);
    if (Row::folds && csr_.has_split_rows && thread() == 0 && !(continues && rows_ > 0)) {
      post_split_total(tile_, Row::Fold::identity());
    }
    if (!continues && !goes_on) return;
    synchronize();
    if (warp() == 0 && continues) hand_over(begin_.row, 0);
    if (warp() == 1 && goes_on && !(continues && rows_ == 0)) hand_over(begin_.row + rows_, 1);
  }

  static KILN_FN void synchronize() {
    if constexpr (Popular)
      asm volatile("bar.sync %0, %1;" ::"r"(1 + threadIdx.x / threads), "n"(threads) : "memory");
    else __syncthreads();
  }

 private:
  static KILN_FN int thread() { return Popular ? threadIdx.x % threads : threadIdx.x; }
  static KILN_FN int warp() { return u32(thread()) / 32; }

  /// The structure that a thread asks for before it waits for any of it.
  struct Early {
    i32 columns[parts][batch];
    int starts[2];
    i64 edge;
  };

  /// Past the end a thread reads the last entry again, which needs no condition.
  KILN_FN u32 entry_of(int part, int k) const {
    return lesser(thread() + (part * batch + k) * threads, entries_ - 1);
  }
  KILN_FN bool has_part(int part) const { return part * batch * threads < entries_; }

  /// A tile within one row needs only its total, so there each warp leaves just its own.
  KILN_FN void multiply() {
    const Early early = read_structure();
    await_operands(row_);
    const Factors<T> values({csr_.values, csr_.book}, begin_.entry);
    Sum total = Across::identity();
    KILN_UNROLL
    for (int part = 0; part < parts; ++part) {
      T factors[batch];
      if (has_part(part))
        values.load(factors, [](int) { return true; }, [&](int k) { return entry_of(part, k); });
      if (part == 0) keep_starts(early);
      if (has_part(part))
        total = Across::combine(total, keep_products(part, early.columns[part], factors));
    }
    if (rows_ == 0) total = warp_reduce<Across>(total);
    if (rows_ == 0 && lane_id() == 0) shared_.products[warp()] = total;
    _Pragma("unroll 2")
    for (int r = thread() + 2 * threads; r <= rows_; r += threads)
      shared_.starts[r] = u16(start_in_tile(r));
  }

  KILN_FN Early read_structure() const {
    const i32* columns = csr_.columns + (begin_.entry << csr_.wide_columns);
    const i64 edge_row = begin_.row + (thread() & 2 ? rows_ : 0) + (thread() & 1);
    Early early{};
    KILN_UNROLL
    for (int part = 0; part < parts; ++part) {
      if (!has_part(part)) break;
      KILN_UNROLL
      for (int k = 0; k < batch; ++k)
        early.columns[part][k] = stream(columns + (entry_of(part, k) << csr_.wide_columns));
    }
    if (thread() < 4) early.edge = row_start(csr_, lesser(edge_row, csr_.rows));
    KILN_UNROLL
    for (int k = 0; k < 2; ++k) {
      if (thread() + k * threads <= rows_) early.starts[k] = start_in_tile(thread() + k * threads);
    }
    return early;
  }

  KILN_FN void keep_starts(const Early& early) {
    if (thread() < 4) shared_.edges[thread() / 2][thread() % 2] = early.edge;
    KILN_UNROLL
    for (int k = 0; k < 2; ++k) {
      if (thread() + k * threads <= rows_)
        shared_.starts[thread() + k * threads] = u16(early.starts[k]);
    }
    if (thread() == 0) shared_.starts[rows_ + 1] = u16(entries_);
  }

  /// Gives their sum.
  KILN_FN Sum keep_products(int part, const i32 (&columns)[batch], const T (&factors)[batch]) {
    using Word = Unsigned<sizeof(X)>;
    const X* x = row_.multiplied() - csr_.base;
    X terms[batch];
    KILN_UNROLL
    for (int k = 0; k < batch; ++k) terms[k] = !Popular || columns[k] >= 0 ? x[columns[k]] : X{};
    // Without a barrier here, ptxas saves registers by waiting for each load before the next.
    __syncwarp();
    Sum total = Across::identity();
    KILN_UNROLL
    for (int k = 0; k < batch; ++k) {
      const int at = thread() + (part * batch + k) * threads;
      // Into a register of its own: a second load of one register would wait for the first.
      const X staged = Popular && columns[k] < 0 ? popular_[~columns[k]] : X{};
      const X term =
          Popular ? bit_cast<X>(Word(bit_cast<Word>(terms[k]) | bit_cast<Word>(staged))) : terms[k];
      const Sum product = at < entries_ ? row_.term(factors[k], term) : Across::identity();
      total = Across::combine(total, product);
      if (rows_ > 0) shared_.products[at] = product;
    }
    return total;
  }

  KILN_FN int start_in_tile(int r) const {
    return int(greater(row_start(csr_, begin_.row + r) - begin_.entry, i64(0)));
  }

  KILN_FN void sum_single_row(bool continues) {
    if (warp() != 0) return;
    const Sum sum = warp_reduce<Across>(shared_.products[lane_id() % (threads / 32)], threads / 32);
    if (lane_id() == 0) shared_.pieces[continues ? 0 : 1] = sum;
  }

  /// Gives each row as many lanes as the tile can spare, and the whole warp to a row that is long.
  KILN_FN void sum_rows(int count, bool continues, typename Row::State& sums) {
    if (count > threads / 2) sum_rows_with<1>(count, continues, sums);
    else if (count > threads / 4) sum_rows_with<2>(count, continues, sums);
    else if (count > threads / 8) sum_rows_with<4>(count, continues, sums);
    else if (count > threads / 32) sum_rows_with<8>(count, continues, sums);
    else sum_rows_with<32>(count, continues, sums);
  }

  template <int Lanes>
  KILN_FN void sum_rows_with(int count, bool continues, typename Row::State& sums) {
    const int lane = thread() % Lanes;
    for (int first = warp() * (32 / Lanes); first < count; first += threads / Lanes) {
      const int r = first + lane_id() / Lanes;
      const int begin = r < count ? shared_.starts[r] : 0;
      const int end = r < count ? shared_.starts[r + 1] : 0;
      const bool is_long = Lanes < 32 && end - begin > 24 * Lanes;
      Sum sum = sum_products(begin + lane, is_long ? 0 : end, Lanes);
      for (u32 todo = __ballot_sync(all_lanes, is_long && lane == 0); todo; todo &= todo - 1) {
        const int owner = __ffs(todo) - 1;
        const Sum whole =
            sum_products(from_lane(begin, owner) + lane_id(), from_lane(end, owner), 32);
        if (lane_id() == owner) sum = whole;
      }
      if (r >= count || lane != 0) continue;
      if (r == 0 && continues) shared_.pieces[0] = sum;
      else if (r == rows_) shared_.pieces[1] = sum;
      else row_.take(matrix_row(begin_.row + r), sum, sums);
    }
  }

  KILN_FN Sum sum_products(int begin, int end, int lanes) const {
    Sum sum = Across::identity();
    _Pragma("unroll 1")
    for (int e = begin; e < end; e += 4 * lanes) {
      Sum terms[4];
      KILN_UNROLL
      for (int k = 0; k < 4; ++k)
        terms[k] = e + k * lanes < end ? shared_.products[e + k * lanes] : Across::identity();
      sum = Across::combine(sum, fold_pairwise<Across, 4>(terms));
    }
    return warp_reduce<Across>(sum, lanes);
  }

  /// One warp publishes this tile's piece of row r, and finishes the row if it is the last to do
  /// so.
  KILN_FN void hand_over(i64 r, int which) {
    const int first = int((r + shared_.edges[which][0]) / csr_.tile_items);
    const int last = int((r + shared_.edges[which][1]) / csr_.tile_items);
    auto* relays = reinterpret_cast<Relay<Sum>*>(launch_.counters);
    bool finishes = false;
    if (lane_id() == 0) {
      relays[tile_].put(which, shared_.pieces[which]);
      finishes = atomicInc(&relays[first].arrivals, last - first) == u32(last - first);
    }
    if (!__any_sync(all_lanes, finishes)) return;
    Sum sum = Across::identity();
    for (int t = first + lane_id(); t <= last; t += 32)
      sum = Across::combine(sum, relays[t].take(t == first));
    sum = warp_reduce<Across>(sum);
    if (lane_id() != 0) return;
    auto terms = Row::Fold::identity();
    row_.take(matrix_row(r), sum, terms);
    if (Row::folds) post_split_total(last, terms);
  }

  KILN_FN i64 matrix_row(i64 r) const {
    const i32* rows = row_.matrix().overflow_rows;
    return rows ? rows[r] : r;
  }

  KILN_FN void post_split_total(int tile, const typename Row::State& total) const {
    post_total(launch_, product_totals(csr_, gridDim.x), gridDim.x + tile, total);
  }

  const Launch& launch_;
  Row& row_;
  const Csr& csr_;
  Shared& shared_;
  const X* popular_;
  int tile_;
  Tile begin_;
  int entries_;
  int rows_;  ///< Those that end in this tile.
};

template <class Row>
KILN_FN void csr_balanced(const Launch& launch, Row row) {
  __shared__ typename BalancedTile<Row>::Shared shared;
  const Csr& csr = row.matrix().csr;
  if (csr.tile_count == 0) await_operands(row);
  auto sums = Row::Fold::identity();
  for (int tile = blockIdx.x; tile < csr.tile_count; tile += gridDim.x) {
    BalancedTile<Row>(launch, row, shared, tile).run(sums);
    if (!Row::folds) break;  // The grid has a block for each tile.
    __syncthreads();
  }
  finish_totals<tuning::spmv_threads>(launch, row, sums, product_totals(csr, gridDim.x));
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
