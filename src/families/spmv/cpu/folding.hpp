// Folds over the rows of a matrix whose terms ask for no more than a product does: an entry, and
// one element of a vector. They gather as the product does, and fold a vector of terms at a time.
#pragma once

#include "families/spmv/cpu/hll.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <class Row, int Lanes>
class VectorFolder {
  using T = typename Row::T;
  using Sum = typename Row::Sum;
  using Across = typename Row::Across;
  using Values = Vector<T, Lanes>;

 public:
  explicit VectorFolder(const Row& row) : row_(row), matrix_(row.matrix()) {}

  template <int HackSize>
  KILN_FN typename Row::State fold_hack(i64 h) const {
    const Hack hack = matrix_.hacks[h];
    const Lane* lanes = matrix_.lanes + h * HackSize;
    const bool is_diagonal = hack.coding == Coding::diagonal;
    const Gather<T, Lanes> gather{row_.multiplied() +
                                  (is_diagonal ? row_of(h * HackSize, lanes[0]) : hack.base)};
    alignas(line_bytes) Sum totals[HackSize];
    const auto fold = [&]<class Form>(Form) {
      fold_lanes<HackSize, Form>(hack, lanes, gather, totals);
    };
    if (is_diagonal) fold(HackForm<Coding::diagonal, 1>{});
    else with_form(hack, fold);
    return take_hack<HackSize>(row_, h * HackSize, totals);
  }

  KILN_FN void fold_row(CsrRow stored, typename Row::State& total) const {
    const Csr& csr = matrix_.csr;
    Sum sum = Across::identity();
    if (Across::commutes && stored.length >= 2 * Lanes && !csr.wide_columns) {
      const Gather<T, Lanes> gather{row_.multiplied() - csr.base};
      Values sums = identity();
      for (; stored.length >= Lanes; stored.start += Lanes, stored.length -= Lanes) {
        Values x[1];
        prefetch_ahead(csr.columns + stored.start);
        gather.runs(csr.columns + stored.start, x);
        sums = with_terms(sums, entries(csr.values, stored.start), x[0]);
      }
      Sum parts[Lanes];
      __builtin_memcpy(static_cast<void*>(parts), &sums, sizeof sums);
      sum = fold_pairwise<Across, Lanes>(parts);
    }
    stored.each_plain<T>([&](i64 column, T entry) KILN_INLINE {
      KILN_STAY_SCALAR;
      sum = Across::combine(sum, row_.term(entry, row_.multiplied()[column]));
    });
    row_.take(stored.number, sum, total);
  }

 private:
  static KILN_FN Values identity() {
    const Sum none = Across::identity();
    return get<0>(none) - Values{};
  }

  static KILN_FN Values entries(const void* values, i64 first) {
    if (!values) return Values{} + 1;
    Gather<T, Lanes>::prefetch_ahead(static_cast<const T*>(values) + first);
    return load_vector<Values>(static_cast<const T*>(values) + first);
  }

  /// The loop becomes one operation on the vectors.
  KILN_FN Values with_terms(Values sums, Values factors, Values x) const {
    T lanes[3][Lanes];
    store_vector(lanes[0], sums);
    store_vector(lanes[1], factors);
    store_vector(lanes[2], x);
    _Pragma("GCC unroll 1")
    for (int k = 0; k < Lanes; ++k) {
      const Sum sum = Across::combine(Sum{{lanes[0][k]}}, row_.term(lanes[1][k], lanes[2][k]));
      lanes[0][k] = get<0>(sum);
    }
    return load_vector<Values>(lanes[0]);
  }

  /// The terms of padding are computed, and thrown away.
  template <int HackSize, class Form>
  KILN_FN void fold_lanes(const Hack& hack, const Lane* lanes, Gather<T, Lanes> gather,
                          Sum* totals) const {
    constexpr int vectors = lesser(HackSize / Lanes, tuning::cpu_hack_vectors);
    const auto* indices = indices_of<typename Form::Index>(matrix_, hack);
    for (int first = 0; first < HackSize; first += vectors * Lanes) {
      Values sums[vectors];
      Values lengths[vectors];
      KILN_UNROLL
      for (int v = 0; v < vectors; ++v) {
        sums[v] = identity();
        lengths[v] = lengths_of<T, Lanes>(lanes + first + v * Lanes);
      }
      Values slot{};
      for (i64 k = 0, run = 0; k < hack.width; k += Form::run, ++run, slot += Form::run) {
        KILN_UNROLL
        for (int v = 0; v < vectors; ++v) {
          const int lane = first + v * Lanes;
          Values x[Form::run];
          if constexpr (Form::coding == Coding::diagonal) {
            x[0] = load_vector<Values>(gather.x + lane + indices[k]);
          } else {
            if (v == 0) gather.prefetch_ahead(indices + run * HackSize + lane);
            gather.runs(indices + run * HackSize + lane, x);
          }
          Values more = sums[v];
          KILN_UNROLL
          for (int j = 0; j < Form::run; ++j) {
            const i64 at = (hack.first_slot + k + j) * HackSize + lane;
            more = with_terms(more, entries(matrix_.values, at), x[j]);
          }
          sums[v] = slot < lengths[v] ? more : sums[v];
        }
      }
      __builtin_memcpy(static_cast<void*>(totals + first), sums, sizeof sums);
    }
  }

  const Row& row_;
  const Matrix& matrix_;
};

/// `HackSize` is 0 for CSR. Operands of mixed types are left to `any_layout`.
template <int HackSize, class Row>
inline void fold_like_product(const Launch& launch, const Row& given) {
  using T = typename Row::T;
  if constexpr (is_same<typename Row::X, T> && is_same<typename Row::Sum, Tuple<T>>) {
    constexpr int most = HackSize > 0 ? HackSize : vector_bytes;
    const auto run = [&]<int Lanes>() {
      fold_in_chunks(
          launch, given,
          [](const Row& row, i64 h, typename Row::State& sums) KILN_INLINE {
            if constexpr (HackSize > 0)
              sums = Row::Fold::combine(
                  sums, VectorFolder<Row, Lanes>(row).template fold_hack<HackSize>(h));
          },
          [](const Row& row, const CsrRow& stored, typename Row::State& sums) KILN_INLINE {
            VectorFolder<Row, loaded_vector_bytes / sizeof(T)>(row).fold_row(stored, sums);
          });
    };
    if (HackSize > 0 && launch.fast_gather)
      run.template operator()<lesser(most, int(vector_bytes / sizeof(T)))>();
    else run.template operator()<lesser(most, int(loaded_vector_bytes / sizeof(T)))>();
  } else {
    any_layout(launch, given);
  }
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
