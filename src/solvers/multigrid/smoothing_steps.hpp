// The steps that turn aggregates into an interpolation. See aggregation.cpp.
#pragma once

#include "solvers/multigrid/aggregation_steps.hpp"

namespace kiln::skeleton {

/// Row i has `count` entries in the columns of its aggregate, with the values of a row-major block;
/// or with ones.
struct ListInAggregates {
  static constexpr const char* name = "step_ListInAggregates";
  const i32* aggregates;
  u32 node_size;
  int count;
  const f64* block;
  NewRows<f64> to{};

  KILN_FN void operator()(i64 i, RowTeam team) const {
    const i64 aggregate = aggregates[u32(i) / node_size];
    const i64 length = aggregate >= 0 ? count : 0;
    if (to.is_counting) {
      if (team.leads()) to.offsets[i] = length;
      return;
    }
    team.each({0, length}, [&](i64 k) {
      to.put(to.offsets[i] + k, aggregate * count + k, block ? block[i * count + k] : 1);
    });
  }
};

/// The QR factorisation of an aggregate's rows of the modes, by modified Gram-Schmidt. Q replaces
/// those rows, and R is the aggregate's rows of the next level's modes. A mode that depends on the
/// earlier ones becomes zero. Each thread of the team keeps to its own rows.
struct OrthonormaliseModes {
  static constexpr const char* name = "step_OrthonormaliseModes";
  static constexpr f64 least_remainder = 1e-10;
  SortedPattern members;  ///< The nodes of each aggregate.
  int node_size;
  int count;
  f64* modes;
  f64* coarse_modes;  ///< Zeros.

  KILN_FN void operator()(i64 aggregate, RowTeam team) const {
    const EntryRange nodes = members.row(aggregate);
    const auto first_row = [&](i64 e) {
      return modes + i64(members.columns[e]) * node_size * count;
    };
    const auto each_row = [&](auto f) {
      team.each(nodes, [&](i64 e) {
        for (int r = 0; r < node_size; ++r) f(first_row(e) + r * count);
      });
    };
    const auto dot = [&](int k, int l) {
      return team.sum(nodes, [&](i64 e) {
        const f64* row = first_row(e);
        f64 sum = 0;
        for (int r = 0; r < node_size; ++r, row += count) sum += row[k] * row[l];
        return sum;
      });
    };
    f64* triangle = coarse_modes + aggregate * count * count;
    for (int k = 0; k < count; ++k) {
      const f64 whole = op::sqrt(dot(k, k));
      for (int l = 0; l < k; ++l) {
        const f64 part = dot(k, l);
        each_row([&](f64* row) { row[k] -= part * row[l]; });
        if (team.leads()) triangle[l * count + k] = part;
      }
      const f64 rest = op::sqrt(dot(k, k));
      const bool is_new = rest > least_remainder * whole;
      each_row([&](f64* row) { row[k] = is_new ? row[k] / rest : 0; });
      if (team.leads()) triangle[k * count + k] = is_new ? rest : 0;
    }
  }
};

/// I - weight L⁻¹ F, for a scalar equation with one mode. F is the matrix without its weak entries,
/// which move to the diagonal so that the mode has the same product. L has the absolute sums of F's
/// rows, so no eigenvalue need be estimated.
struct FilterJacobi {
  static constexpr const char* name = "step_FilterJacobi";
  SortedRows<f64> a;
  NodeGraph graph;
  const f64* diagonal;
  const f64* mode;  ///< Null if it is constant.
  f64 weight;
  NewRows<f64> to{};

  KILN_FN void operator()(i64 i, RowTeam team) const {
    const EntryRange row = a.row(i);
    const auto is_kept = [&](i64 e) { return graph.is_strong[e] | (a.columns[e] == i); };
    if (to.is_counting) {
      const i64 length = team.count(row, is_kept);
      if (team.leads()) to.offsets[i] = length;
      return;
    }
    const f64 inverse = mode && mode[i] != 0 ? 1 / mode[i] : 0;
    const auto ratio = [&](i64 e) { return mode ? mode[a.columns[e]] * inverse : 1; };
    // The couplings of a node that is left to the smoother count as those to a wall.
    const f64 own = diagonal[i] + team.sum(row, [&](i64 e) {
      return (!is_kept(e) & (graph.roots[a.columns[e]] > 0)) * a.values[e] * ratio(e);
    });
    const f64 others =
        team.sum(row, [&](i64 e) { return graph.is_strong[e] * op::abs(a.values[e] * ratio(e)); });
    const f64 factor =
        others > 0 ? (diagonal[i] < 0 ? -weight : weight) / (op::abs(own) + others) : 0;
    team.select(row, is_kept, [&](i64 k, i64 e) {
      to.put(to.offsets[i] + k, a.columns[e],
             a.columns[e] == i ? 1 - factor * own : -factor * a.values[e]);
    });
  }
};

/// The values of I - weight D⁻¹ A.
struct DampJacobi {
  static constexpr const char* name = "step_DampJacobi";
  SortedRows<f64> a;
  const f64* diagonal;
  f64 weight;
  f64* values;

  KILN_FN void operator()(i64 i, RowTeam team) const {
    const f64 factor = diagonal[i] != 0 ? weight / diagonal[i] : 0;
    team.each(a.row(i), [&](i64 e) { values[e] = (a.columns[e] == i) - factor * a.values[e]; });
  }
};

/// y = D⁻¹ A x, as a step of the power method. Without an x it takes a random one.
struct PowerStep {
  static constexpr const char* name = "step_PowerStep";
  SortedRows<f64> a;
  Numbering window;
  const f64* diagonal;
  const f64* x;
  f64* y;

  KILN_FN void operator()(i64 i, RowTeam team) const {
    const f64 sum = team.sum(a.row(i), [&](i64 e) {
      const i64 j = a.columns[e];
      return a.values[e] * (x ? x[j] : i32(shuffled_index(window.index_at(j) + 1)) * 0x1p-31);
    });
    if (team.leads()) y[i] = diagonal[i] != 0 ? sum / diagonal[i] : 0;
  }
};

/// The row of the block with the index i has a 1 in column i % count.
struct SetConstantModes {
  static constexpr const char* name = "step_SetConstantModes";
  int count;
  i64 first;  ///< The index of its first row.
  f64* block;

  KILN_FN void operator()(i64 i) const {
    for (int k = 0; k < count; ++k) block[i * count + k] = (first + i) % count == k;
  }
};

}  // namespace kiln::skeleton
