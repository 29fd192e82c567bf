// The steps that split a level into coarse and fine points. See classical.cpp.
#pragma once

#include "solvers/multigrid/level_steps.hpp"

namespace kiln::skeleton {

enum class Point : u8 {
  undecided,
  coarse,
  fine,
  isolated,  ///< It depends on no other, and is left to the smoother.
};

/// A matrix with its strong entries marked, and its points.
struct StrongGraph : SortedRows<f64> {
  u8* is_strong;
  Point* points;

  KILN_FN Point point_at(i64 e) const { return load_racing(points[columns[e]]); }
  KILN_FN bool leads_to(i64 e, Point kind) const { return is_strong[e] && point_at(e) == kind; }
};

/// An entry is strong if it opposes the diagonal by a good share of the most that any in its row
/// does. The share is greater in a row that has a large off-diagonal entry of the diagonal's sign.
struct FindStrong {
  static constexpr const char* name = "step_FindStrong";
  /// A row whose sum is above this share of its diagonal needs no coarse grid.
  static constexpr f64 most_row_sum = 0.9;
  StrongGraph a;
  const f64* diagonal;
  f64 least_share;
  f64 least_contested_share;
  u32* influence;  ///< How many points depend on each.

  KILN_FN void operator()(i64 i, RowTeam team) const {
    const EntryRange row = a.row(i);
    const f64 sign = diagonal[i] < 0 ? 1 : -1;
    const auto opposition = [&](i64 e) { return sign * a.values[e]; };
    const f64 most = team.max(row, 0.0, opposition);
    const f64 excess = -team.sum(row, opposition);
    const bool is_isolated = !(most > 0 && excess < most_row_sum * op::abs(diagonal[i]));
    const f64 contrary =
        team.max(row, 0.0, [&](i64 e) { return (a.columns[e] != i) * -opposition(e); });
    const f64 least = most * (contrary > least_share * most ? least_contested_share : least_share);
    team.each(row, [&](i64 e) {
      const bool is_strong = !is_isolated && opposition(e) >= least;
      a.is_strong[e] = is_strong;
      if (is_strong) team.increment(influence[a.columns[e]]);
    });
    if (team.leads()) a.points[i] = is_isolated ? Point::isolated : Point::undecided;
  }
};

/// The first half of a round of PMIS: of two undecided neighbours, the less influential is beaten.
struct ContestPoints {
  static constexpr const char* name = "step_ContestPoints";
  StrongGraph a;
  Numbering window;
  const u32* influence;
  u32* beaten_in;  ///< The last such round of each point.
  u32 round;

  KILN_FN u64 weight(i64 i) const {
    return u64(influence[i]) << 32 | shuffled_index(window.index_at(i));
  }

  KILN_FN void operator()(i64 i, RowTeam team) const {
    if (a.points[i] != Point::undecided) return;
    const u64 own = weight(i);
    team.each(a.row(i), [&](i64 e) {
      if (!a.leads_to(e, Point::undecided)) return;
      const i64 j = a.columns[e];
      const u64 other = weight(j);
      store_racing(beaten_in[own < other || (own == other && i < j) ? i : j], round);
    });
  }
};

/// The second half: an unbeaten point becomes coarse, and any that depends on a coarse one fine.
struct SettlePoints {
  static constexpr const char* name = "step_SettlePoints";
  StrongGraph a;
  const u32* beaten_in;
  u32 round;
  u32* last_open_round;

  KILN_FN void operator()(i64 i, RowTeam team) const {
    const Point before = a.points[i];
    team.sync();
    if (before != Point::undecided) return;
    // A neighbour that has not yet settled counts as what it is about to become.
    const auto is_coarse = [&](i64 e) {
      if (!a.is_strong[e]) return false;
      const Point point = a.point_at(e);
      return point == Point::coarse ||
             (point == Point::undecided && beaten_in[a.columns[e]] != round);
    };
    const Point settled = beaten_in[i] != round                 ? Point::coarse
                          : team.count(a.row(i), is_coarse) > 0 ? Point::fine
                                                                : Point::undecided;
    if (!team.leads()) return;
    if (settled != Point::undecided) store_racing(a.points[i], settled);
    else if (load_racing(*last_open_round) != round) store_racing(*last_open_round, round);
  }
};

}  // namespace kiln::skeleton
