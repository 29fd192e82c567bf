// HLL product. The rows of a hack are the lanes of a few vectors, and a lane is switched off past
// its row's length, so padding never touches x. Chunks hold equal numbers of slots.
#pragma once

#include "cpu/csr_balanced.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// The products of the rows of one hack.
template <int HackSize, class Form, bool HasValues, class T>
KILN_FN void hack_products(const Matrix& matrix, const Hack& hack, const Lane* lanes, i64 first_row,
                           const T* x, T* products) {
  using S = Simd<T, HackSize>;
  using Values = typename S::Values;
  constexpr int vectors = lesser(HackSize / S::lanes, 4);
  const auto* indices = indices_of<typename Form::Index>(matrix, hack);
  const T* values =
      HasValues ? static_cast<const T*>(matrix.values) + i64(hack.first_slot) * HackSize : nullptr;

  for (int first = 0; first < HackSize; first += vectors * S::lanes) {
    Values sums[vectors] = {};
    typename S::Indices lengths[vectors];
    KILN_UNROLL
    for (int v = 0; v < vectors; ++v) {
      lengths[v] = load_vector<typename S::Indices>(lanes + first + v * S::lanes) & 0xffff;
      lengths[v] &= lengths[v] != absent;
    }
    for (i64 k = 0; k < hack.width; k += Form::run) {
      KILN_UNROLL
      for (int v = 0; v < vectors; ++v) {
        const int lane = first + v * S::lanes;
        KILN_UNROLL
        for (int j = 0; j < Form::run; ++j) {
          Values terms;
          if constexpr (Form::coding == Coding::diagonal) {
            terms = load_vector<Values>(x + (first_row + lane + indices[k]));
          } else {
            const auto columns = S::indices(indices + k / Form::run * HackSize + lane);
            terms = S::gather_near(x + hack.base + j, matrix.cols - hack.base - Form::run, columns,
                                   i32(k), lengths[v]);
          }
          if (HasValues && v * vector_bytes % line_bytes == 0)
            __builtin_prefetch(values + (k + j) * HackSize + lane +
                               tuning::cpu_bytes_ahead / sizeof(T));
          if constexpr (HasValues)
            sums[v] += load_vector<Values>(values + (k + j) * HackSize + lane) * terms;
          else sums[v] += terms;
        }
      }
    }
    __builtin_memcpy(products + first, sums, sizeof sums);
  }
}

/// Whether the lanes hold consecutive rows, whose results can then be stored as vectors.
template <int HackSize>
KILN_FN bool is_in_order(const Lane* lanes) {
  u32 strays = 0;
  _Pragma("GCC unroll 1")
  for (u32 lane = 0; lane < HackSize; ++lane) {
    const u32 word = load_vector<u32>(lanes + lane);
    strays |= (((word >> 16) - lane) ^ lanes[0].row) | u32(u16(word) == absent);
  }
  return strays == 0;
}

template <int HackSize, class Row>
inline Accumulator<Row> hll_chunk(const Row row, i64 begin, i64 end) {
  auto sums = Accumulator<Row>::identity();
  const Matrix& matrix = row.matrix();
  for (i64 h = begin; h < end; ++h) {
    const Hack hack = matrix.hacks[h];
    const i64 place = h * HackSize;
    const Lane* lanes = matrix.lanes + place;
    alignas(line_bytes) typename Row::T products[HackSize];
    with_form(hack, [&]<class Form>(Form) {
      const i64 first_row = row_of(place, lanes[0]);
      if (matrix.values)
        hack_products<HackSize, Form, true>(matrix, hack, lanes, first_row, row.multiplied(),
                                            products);
      else
        hack_products<HackSize, Form, false>(matrix, hack, lanes, first_row, row.multiplied(),
                                             products);
    });
    if (is_in_order<HackSize>(lanes)) {
      const i64 first_row = row_of(place, lanes[0]);
      _Pragma("GCC unroll 1")
      for (int lane = 0; lane < HackSize; ++lane)
        take_product(row, first_row + lane, products[lane], sums);
      continue;
    }
    for (int lane = 0; lane < HackSize; ++lane) {
      if (lanes[lane].length != absent)
        take_product(row, row_of(place, lanes[lane]), products[lane], sums);
    }
  }
  return sums;
}

template <int HackSize, class Row>
inline void hll(const Launch& launch, Row row) {
  row.resolve();
  const Matrix& matrix = row.matrix();
  const auto work_before = [&](i64 h) { return i64(matrix.hacks[h].first_slot) + 2 * h; };
  const i64 work = matrix.hack_count > 0 ? work_before(matrix.hack_count - 1) +
                                               matrix.hacks[matrix.hack_count - 1].width
                                         : 0;
  const i64 chunks = chunk_count<Row>(launch, work * HackSize);
  const auto boundary = [&](i64 c) {
    if (c == 0 || c == chunks) return c == 0 ? 0 : matrix.hack_count;
    return first_where(matrix.hack_count,
                       [&, goal = work * c / chunks](i64 h) { return work_before(h) >= goal; });
  };
  run_chunks(launch, row, chunks, [&](i64 chunk) {
    auto sums = hll_chunk<HackSize>(row, boundary(chunk), boundary(chunk + 1));
    if (matrix.csr.rows > 0) csr_chunk(row, chunk, chunks, sums);
    return sums;
  });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
