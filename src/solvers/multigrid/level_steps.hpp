// The steps that every level of multigrid takes, whatever its coarsening.
#pragma once

#include "solvers/preconditioners/steps.hpp"

namespace kiln::skeleton {

/// A permutation of the 32-bit numbers that looks random: MurmurHash3's last step. Longer
/// indices can collide.
KILN_FN u32 shuffled_index(i64 index) {
  u32 bits = u32(index) + u32(index >> 32) * 0x9e3779b9U;
  bits = (bits ^ bits >> 16) * 0x85ebca6bU;
  bits = (bits ^ bits >> 13) * 0xc2b2ae35U;
  return bits ^ bits >> 16;
}

/// Makes a saddle-point matrix definite. A constraint is a row whose diagonal lacks the usual sign.
/// It loses its couplings, and gets the diagonal of its Schur complement.
struct DecoupleConstraints {
  static constexpr const char* name = "step_DecoupleConstraints";
  SortedRows<f64> a;
  Numbering window;
  const f64* diagonal;
  f64 sign;
  NewRows<f64> to{};

  KILN_FN bool is_constraint(i64 i) const { return sign * diagonal[i] <= 0; }

  KILN_FN void operator()(i64 i, RowTeam team) const {
    const EntryRange row = a.row(i);
    const auto is_kept = [&](i64 e) { return !is_constraint(a.columns[e]); };
    if (to.is_counting) {
      const i64 length = is_constraint(i) ? window.is_own(i) : team.count(row, is_kept);
      if (team.leads()) to.offsets[i] = length;
    } else if (is_constraint(i) && window.is_own(i)) {
      const f64 schur = team.sum(row, [&](i64 e) {
        return is_kept(e) ? a.values[e] / diagonal[a.columns[e]] * a.values[e] : 0;
      }) - diagonal[i];
      if (team.leads()) to.put(to.offsets[i], i, schur != 0 ? schur : sign);
    } else {
      team.select(row, is_kept,
                  [&](i64 k, i64 e) { to.put(to.offsets[i] + k, a.columns[e], a.values[e]); });
    }
  }
};

/// The diagonal of the next level, had nothing cancelled in it. Rounding errors follow this.
struct CoarsenMagnitudes {
  static constexpr const char* name = "step_CoarsenMagnitudes";
  SortedRows<f64> r;
  const f64* fine;
  f64* coarse;

  KILN_FN void operator()(i64 i, RowTeam team) const {
    const f64 sum =
        team.sum(r.row(i), [&](i64 e) { return r.values[e] * r.values[e] * fine[r.columns[e]]; });
    if (team.leads()) coarse[i] = sum;
  }
};

/// 1 / sqrt(|diagonal|), or 0 where that is mere rounding, as for the last point of a floating
/// part.
struct InvertRoots {
  static constexpr const char* name = "step_InvertRoots";
  const f64* diagonal;
  const f64* magnitudes;
  f64 tolerance;
  f64* roots;

  KILN_FN void operator()(i64 i) const {
    const f64 size = op::abs(diagonal[i]);
    roots[i] = size <= tolerance * magnitudes[i] ? 0 : 1 / op::sqrt(size);
  }
};

/// The weights W of l1-Jacobi (Baker, Falgout, Kolev and Yang 2011), from the matrix scaled to a
/// diagonal of ones. The eigenvalues of W A are then at most 1.
struct FindSmootherWeights {
  static constexpr const char* name = "step_FindSmootherWeights";
  SortedRows<f64> a;
  const f64* diagonal;
  const f64* roots;
  f64* weights;

  KILN_FN void operator()(i64 i, RowTeam team) const {
    const f64 sum = roots[i] * team.sum(a.row(i), [&](i64 e) {
      return op::abs(a.values[e]) * roots[a.columns[e]];
    });
    if (team.leads()) weights[i] = roots[i] == 0 ? 0 : 1 / (diagonal[i] * greater(sum, 1.0));
  }
};

}  // namespace kiln::skeleton
