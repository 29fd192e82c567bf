// HLL product. The rows of a hack are the lanes of a few vectors. Chunks hold equal numbers of
// slots.
//
// Padding is a zero in the hack's first column, which changes no sum unless x is not finite there.
// So it is multiplied like any entry, and a row whose sum is a NaN is summed again without it. A
// matrix of ones stores no zeros, so its lanes stop at their lengths.
//
// On the CPU each lane has a pattern of its own, unless the whole hack is diagonal.
#pragma once

#include "families/spmv/cpu/any_layout.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// The lengths of consecutive lanes' rows, as numbers that compare in the vectors of their values.
template <class T, int Lanes>
KILN_FN Vector<T, Lanes> lengths_of(const Lane* lanes) {
  const auto lengths = load_vector<Vector<i32, Lanes>>(lanes) & 0xffff;
  return __builtin_convertvector(lengths & (lengths != absent), Vector<T, Lanes>);
}

/// The products of the rows of one hack, and whether one may be a NaN. `x` starts at its base, or
/// if it is diagonal, its first row.
template <int HackSize, class Form, bool HasValues, class T, int Lanes>
KILN_FN bool hack_products(const Matrix& matrix, const Hack& hack, const Lane* lanes,
                           Gather<T, Lanes> gather, T* products) {
  using Values = Vector<T, Lanes>;
  using Index = typename Form::Index;
  constexpr int vectors = lesser(HackSize / Lanes, tuning::cpu_hack_vectors);
  const Index* indices = indices_of<Index>(matrix, hack);
  const T* values =
      HasValues ? static_cast<const T*>(matrix.values) + i64(hack.first_slot) * HackSize : nullptr;

  Values all{};
  for (int first = 0; first < HackSize; first += vectors * Lanes) {
    Values sums[vectors];
    Values lengths[vectors];
    KILN_UNROLL
    for (int v = 0; v < vectors; ++v) {
      sums[v] = Values{};
      lengths[v] = lengths_of<T, Lanes>(lanes + first + v * Lanes);
    }
    Values slot{};
    for (i64 k = 0, run = 0; k < hack.width; k += Form::run, ++run, slot += Form::run) {
      KILN_UNROLL
      for (int v = 0; v < vectors; ++v) {
        const int lane = first + v * Lanes;
        Values terms[Form::run];
        if constexpr (Form::coding == Coding::diagonal) {
          terms[0] = load_vector<Values>(gather.x + lane + indices[k]);
        } else {
          const Index* at = indices + run * HackSize + lane;
          if (v * Lanes * sizeof(Index) % line_bytes == 0) gather.prefetch_ahead(at);
          gather.runs(at, terms);
        }
        KILN_UNROLL
        for (int j = 0; j < Form::run; ++j) {
          if constexpr (HasValues) {
            const T* factors = values + (k + j) * HackSize + lane;
            if (v * sizeof(Values) % line_bytes == 0) gather.prefetch_ahead(factors);
            sums[v] += load_vector<Values>(factors) * terms[j];
          } else if constexpr (Form::coding == Coding::diagonal) {
            sums[v] += terms[j];
          } else {
            sums[v] += slot < lengths[v] ? terms[j] : Values{};
          }
        }
      }
    }
    KILN_UNROLL
    for (int v = 0; v < vectors; ++v) {
      store_vector(products + first + v * Lanes, sums[v]);
      all += sums[v];
    }
  }
  return __builtin_isnan(sum_of_lanes<Lanes>(all));
}

template <class T>
KILN_BULKY_FN void mend_nans(const Matrix matrix, const T* x, i64 place, T* products) {
  for (int lane = 0; lane < 1 << matrix.hack_shift; ++lane) {
    if (!__builtin_isnan(products[lane])) continue;
    T sum = 0;
    LaneRow(matrix, place + lane).each_plain<T>([&](i64 column, T entry) {
      sum += entry * x[column];
    });
    products[lane] = sum;
  }
}

/// Whether the lanes hold consecutive rows, whose results can then be stored as vectors.
template <int HackSize>
KILN_FN bool is_in_order(const Lane* lanes) {
  u32 strays = 0;
  _Pragma("GCC unroll 1")
  for (u32 lane = 0; lane < HackSize; ++lane) {
    const u32 word = load_vector<u32>(lanes + lane);
    strays |= (((word >> 16 & 0xff) - lane) ^ lanes[0].row) | u32(u16(word) == absent);
  }
  return strays == 0;
}

/// Returns the hack's own total, which stays in registers where the chunk's would not.
template <int HackSize, class Row>
KILN_FN typename Row::State take_hack(const Row& row, i64 place,
                                      const typename Row::Sum* products) {
  const Lane* lanes = row.matrix().lanes + place;
  auto sums = Row::Fold::identity();
  if (is_in_order<HackSize>(lanes)) {
    const i64 first_row = row_of(place, lanes[0]);
    _Pragma("GCC unroll 1")
    for (int lane = 0; lane < HackSize; ++lane) row.take(first_row + lane, products[lane], sums);
    return sums;
  }
  for (int lane = 0; lane < HackSize; ++lane) {
    if (lanes[lane].length != absent) row.take(row_of(place, lanes[lane]), products[lane], sums);
  }
  return sums;
}

template <int HackSize, int VectorBytes, class Row>
inline typename Row::State hll_chunk(const Row row, i64 begin, i64 end) {
  using T = typename Row::T;
  auto sums = Row::Fold::identity();
  const Matrix& matrix = row.matrix();
  for (i64 h = begin; h < end; ++h) {
    const Hack hack = matrix.hacks[h];
    const i64 place = h * HackSize;
    const Lane* lanes = matrix.lanes + place;
    const Gather<T, lesser(HackSize, int(VectorBytes / sizeof(T)))> gather{
        row.multiplied() + (hack.coding == Coding::diagonal ? row_of(place, lanes[0]) : hack.base)};
    alignas(line_bytes) T products[HackSize];
    const auto multiply = [&]<class Form>(Form) {
      return matrix.values
                 ? hack_products<HackSize, Form, true>(matrix, hack, lanes, gather, products)
                 : hack_products<HackSize, Form, false>(matrix, hack, lanes, gather, products);
    };
    if (hack.coding == Coding::diagonal) multiply(HackForm<Coding::diagonal, 1>{});
    else if (with_form(hack, multiply)) mend_nans(matrix, row.multiplied(), place, products);
    sums = Row::Fold::combine(sums, take_hack<HackSize>(row, place, products));
  }
  return sums;
}

template <int HackSize, class Row>
inline void hll(const Launch& launch, Row row) {
  row.resolve();
  const Matrix& matrix = row.matrix();
  const i64 overflow = matrix.csr.rows > 0 ? row_start(matrix.csr, matrix.csr.rows) : 0;
  const i64 chunks =
      chunk_count<Row>(launch, work_before_hack(matrix, matrix.hack_count) * HackSize + overflow);
  sum_pieces(launch, row);
  run_chunks(launch, row, chunks, [&](i64 chunk) {
    const auto [first, last] = hacks_of(matrix, chunk, chunks);
    auto sums = launch.fast_gather ? hll_chunk<HackSize, vector_bytes>(row, first, last)
                                   : hll_chunk<HackSize, loaded_vector_bytes>(row, first, last);
    if (overflow > 0) csr_chunk(launch, row, chunk, chunks, sums);
    return sums;
  });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
