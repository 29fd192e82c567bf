// A block's rows of the matrix, in its shared memory. A column stands for the seat of its row,
// so that the elements that a block needs lie close together. It is kept in 16 bits, as its rank
// among those that the block names.
#pragma once

#include "kernels/cuda/pack.cuh"
#include "solvers/resident/job.hpp"

namespace kiln::skeleton::resident {

/// Blocks talk without fences: the lowest bit of a number says which round it belongs to. Its owner
/// goes on with the number as it was sent.
template <class T>
KILN_FN T stamped(T value, u32 stamp) {
  return bit_cast<T>(Bits<T>(bit_cast<Bits<T>>(value) & ~Bits<T>(1) | stamp));
}

/// Waits until `from(k)` has the stamp, for each k that is `present`.
template <class T, int Count, class Present, class From>
KILN_FN void receive(T (&values)[Count], u32 stamp, Present present, From from) {
  const auto is_due = [&](T value) { return ((u32(bit_cast<Bits<T>>(value)) ^ stamp) & 1) != 0; };
  KILN_UNROLL
  for (int k = 0; k < Count; ++k) values[k] = stamped(T(0), stamp ^ u32(present(k)));
  for (bool waits = true; waits;) {
    KILN_UNROLL
    for (int k = 0; k < Count; ++k) {
      if (is_due(values[k])) values[k] = *static_cast<const volatile T*>(from(k));
    }
    waits = false;
    KILN_UNROLL
    for (const T value : values) waits |= is_due(value);
  }
}

template <class T>
class Share {
  using Indices = Pack<u16, piece>;

 public:
  /// All threads call. Each names its own seats.
  KILN_FN Share(const ResidentJob& job, const Seat (&seats)[rows_per_thread], int pieces)
      : layout_(job.layout), pieces_(pieces) {
    for (int w = threadIdx.x; w < layout_.words; w += threads) bitmap()[w] = 0;
    // For now, the indices of a piece say where its entries are.
    KILN_UNROLL
    for (const Seat& seat : seats) {
      for (u16 k = 0; k < seat.pieces; ++k) sources()[seat.first_piece + k] = {seat.position, k, 0};
    }
    __syncthreads();
    each_entry(job, [&](int p, int k, i32 column, T value) {
      values(k)[p] = value;
      if (column >= 0) atomicOr(bitmap() + column / 32, 1U << column % 32);
    });
    __syncthreads();
    rank_columns();
    if (!fits()) return;
    each_entry(job, [&](int p, int k, i32 column, T) {
      indices()[p].lanes[k] = u16(column < 0 ? near_ : rank_of(column));
    });
    __syncthreads();
    if (threadIdx.x == 0) elements()[near_] = 0;  // What padding names.
  }

  KILN_FN bool fits() const { return near_ <= layout_.near; }

  /// Multiplies each piece by the vector that all blocks are sending. All threads call.
  KILN_FN void multiply(const T* sent, u32 stamp) const {
    constexpr int batch = 6;
    _Pragma("unroll 1")
    for (int first = threadIdx.x; first < near_; first += batch * threads) {
      const auto present = [&](int k) { return first + k * threads < near_; };
      T held[batch];
      receive(held, stamp, present, [&](int k) { return sent + columns()[first + k * threads]; });
      KILN_UNROLL
      for (int k = 0; k < batch; ++k) {
        if (present(k)) elements()[first + k * threads] = held[k];
      }
    }
    __syncthreads();
    _Pragma("unroll 2")
    for (int p = threadIdx.x; p < pieces_; p += threads) {
      const Indices named = indices()[p];
      T terms[piece];
      KILN_UNROLL
      for (int k = 0; k < piece; ++k) terms[k] = values(k)[p] * elements()[named.lanes[k]];
      partials()[p] = fold_pairwise<Add<T>, piece>(terms);
    }
    __syncthreads();
  }

  KILN_FN T product(const Seat& seat) const {
    T sum = 0;
    _Pragma("unroll 1")
    for (int first = 0; first < seat.pieces; first += 4) {
      T terms[4];
      KILN_UNROLL
      for (int k = 0; k < 4; ++k)
        terms[k] = first + k < seat.pieces ? partials()[seat.first_piece + first + k] : 0;
      sum += fold_pairwise<Add<T>, 4>(terms);
    }
    return sum;
  }

 private:
  template <class U>
  static KILN_FN U* at(int offset) {
    return reinterpret_cast<U*>(&dynamic_shared<u8>() + offset);
  }
  KILN_FN T* values(int k) const { return at<T>(0) + k * layout_.pieces; }
  KILN_FN Indices* indices() const { return at<Indices>(layout_.indices_at()); }
  KILN_FN Seat* sources() const { return at<Seat>(layout_.indices_at()); }
  KILN_FN i32* columns() const { return at<i32>(layout_.columns_at()); }
  KILN_FN T* partials() const { return at<T>(layout_.partials_at()); }
  KILN_FN T* elements() const { return at<T>(layout_.elements_at()); }
  KILN_FN u32* bitmap() const { return at<u32>(layout_.bitmap_at()); }
  KILN_FN i32* ranks() const { return at<i32>(layout_.ranks_at()); }
  static_assert(sizeof(Seat) == sizeof(Indices));

  /// Calls f(piece, place in it, column, value). Padding has the column -1.
  template <class F>
  KILN_FN void each_entry(const ResidentJob& job, F f) const {
    for (int p = threadIdx.x; p < pieces_; p += threads) {
      Seat source;
      memcpy(&source, sources() + p, sizeof source);
      i32 named[piece];
      T held[piece];
      with_row_at(job.matrix, source.position, [&](const auto& row) {
        KILN_UNROLL
        for (int k = 0; k < piece; ++k) {
          const int entry = source.first_piece * piece + k;
          named[k] = entry < row.length ? job.seat_numbers[row.column(entry)] : -1;
          held[k] = entry < row.length ? row.template value<T>(entry) : 0;
        }
      });
      KILN_UNROLL
      for (int k = 0; k < piece; ++k) f(p, k, named[k], held[k]);
    }
  }

  KILN_FN void rank_columns() {
    __shared__ int total;
    const int run = int(divide_up(layout_.words, 256));
    const int first = lesser(int(threadIdx.x) * run, layout_.words);
    const int last = lesser(first + run, layout_.words);
    int own = 0;
    for (int w = first; w < last; ++w) own += __popc(bitmap()[w]);
    int rank = exclusive_sum_of_256(own);
    for (int w = first; w < last; ++w) {
      ranks()[w] = rank;
      for (u32 bits = bitmap()[w]; bits != 0; bits &= bits - 1, ++rank) {
        if (rank < layout_.near) columns()[rank] = 32 * w + __ffs(bits) - 1;
      }
    }
    if (threadIdx.x == 255) total = rank;
    __syncthreads();
    near_ = total;
  }

  KILN_FN int rank_of(i32 column) const {
    return ranks()[column / 32] + __popc(bitmap()[column / 32] & ((1U << column % 32) - 1));
  }

  const Layout& layout_;
  int pieces_;
  int near_;
};

}  // namespace kiln::skeleton::resident
