// The steps of classical interpolation. See classical.cpp.
//
// A fine point i solves its own row for its value. In that row a weak neighbour is taken to equal
// i, and an isolated one to be 0. A strong fine neighbour j is a weighted mean of j's strong coarse
// neighbours and of i, which gets the mean weight of j's strong fine neighbours. So
//
//     P = -(divisors)⁻¹ neighbours reach,
//
// where `neighbours` has the strong entries of A, and row j of `reach` the coarse part of j's mean.
#pragma once

#include "solvers/multigrid/splitting_steps.hpp"

namespace kiln::skeleton {

/// What an entry of a fine point's row leads to.
enum class Link : u8 { weak, coarse, fine, isolated };

struct InterpolationRows : SortedRows<f64> {
  Numbering window;
  const Point* points;
  Link* links;
  i64* numbers;   ///< Of the coarse points.
  f64* totals;    ///< Of the weights in each point's mean.
  f64* returned;  ///< The share of that mean that is i.
  NewRows<f64> neighbours;
  NewRows<f64> reach;
};

/// Finds the links and the means, and counts the coarse points and the entries of both matrices.
struct ClassifyLinks {
  static constexpr const char* name = "step_ClassifyLinks";
  InterpolationRows a;
  const u8* is_strong;

  KILN_FN void operator()(i64 i, RowTeam team) const {
    static_assert(u8(Link::coarse) == u8(Point::coarse) && u8(Link::fine) == u8(Point::fine) &&
                  u8(Link::isolated) == u8(Point::isolated));
    const bool is_coarse = a.points[i] == Point::coarse;
    const EntryRange row = a.points[i] == Point::fine ? a.row(i) : EntryRange{};
    team.each(row, [&](i64 e) {
      const Point point = a.points[a.columns[e]];
      a.links[e] = Link(u8(point) * (is_strong[e] | (point == Point::isolated)));
    });
    const auto count = [&](Link link) {
      return team.count(row, [&](i64 e) { return a.links[e] == link; });
    };
    const auto sum = [&](Link link) {
      return team.sum(row, [&](i64 e) { return (a.links[e] == link) * a.values[e]; });
    };
    const i64 coarse = count(Link::coarse);
    const i64 fine = count(Link::fine);
    const f64 mean = sum(Link::fine) / f64(greater(fine, i64(1)));
    const f64 total = sum(Link::coarse) + mean;
    if (!team.leads()) return;
    a.numbers[i] = is_coarse;
    const bool lists_itself = is_coarse && a.window.is_own(i);
    a.reach.offsets[i] = lists_itself + coarse;
    a.neighbours.offsets[i] = lists_itself + coarse + fine;
    a.totals[i] = total;
    a.returned[i] = coarse > 0 ? mean / total : 0;
  }
};

struct ListLinks {
  static constexpr const char* name = "step_ListLinks";
  InterpolationRows a;
  f64* divisors;

  KILN_FN void operator()(i64 i, RowTeam team) const {
    const i64 first_neighbour = a.neighbours.offsets[i];
    const i64 first_reached = a.reach.offsets[i];
    if (a.points[i] != Point::fine) {
      if (!team.leads()) return;
      divisors[i] = -1;
      if (a.points[i] == Point::isolated || !a.window.is_own(i)) return;
      a.neighbours.put(first_neighbour, i, 1);
      a.reach.put(first_reached, a.numbers[i], 1);
      return;
    }
    const EntryRange row = a.row(i);
    const f64 inverse = 1 / a.totals[i];
    team.select(
        row, [&](i64 e) { return a.links[e] == Link::coarse; },
        [&](i64 k, i64 e) {
          a.reach.put(first_reached + k, a.numbers[a.columns[e]], inverse * a.values[e]);
        });
    team.select(
        row, [&](i64 e) { return a.links[e] == Link::coarse || a.links[e] == Link::fine; },
        [&](i64 k, i64 e) { a.neighbours.put(first_neighbour + k, a.columns[e], a.values[e]); });
    const f64 divisor = team.sum(row, [&](i64 e) {
      return ((a.links[e] == Link::weak) + (a.links[e] == Link::fine) * a.returned[a.columns[e]]) *
             a.values[e];
    });
    if (team.leads()) divisors[i] = divisor;
  }
};

/// Divides a row, and keeps its largest weights, scaled to the sum of all.
struct TruncateWeights {
  static constexpr const char* name = "step_TruncateWeights";
  static constexpr bool needs_no_team = true;
  static constexpr int room = 4;
  SortedRows<f64> p;
  Numbering rows, cols;
  const f64* divisors;
  int most_kept;
  NewRows<f64> to{};

  /// The leading bits of the weight; then a hash, so that no direction wins all ties; then k.
  KILN_FN u64 key_of(i64 index, i64 first, i64 k) const {
    const u32 hash =
        (u32(cols.index_at(p.columns[first + k])) ^ u32(index) * 0x85ebca6bU) * 0x9e3779b1U >> 24;
    return (bit_cast<u64>(op::abs(p.values[first + k])) >> 40 << 8 | hash) << 32 | u64(k);
  }

  KILN_FN void operator()(i64 i, RowTeam /*team*/) const {
    const EntryRange row = p.row(i);
    const int length = int(lesser(row.size(), i64(most_kept)));
    if (to.is_counting) {
      to.offsets[i] = length;
      return;
    }
    u64 largest[room] = {};
    const i64 index = rows.index_at(i);
    f64 all = 0;
    for (i64 k = 0; k < row.size(); ++k) {
      all += p.values[row.begin + k];
      u64 key = key_of(index, row.begin, k);
      KILN_UNROLL
      for (u64& kept : largest) {
        const u64 less = lesser(kept, key);
        kept = greater(kept, key);
        key = less;
      }
    }
    f64 kept = 0;
    KILN_UNROLL
    for (int k = 0; k < room; ++k) kept += k < length ? p.values[row.begin + u32(largest[k])] : 0;
    const f64 factor = -all / (kept * divisors[i]);
    KILN_UNROLL
    for (int k = 0; k < room; ++k) {
      if (k >= length) break;
      int place = 0;
      KILN_UNROLL
      for (int other = 0; other < room; ++other)
        place += other < length && u32(largest[other]) < u32(largest[k]);
      const i64 e = row.begin + u32(largest[k]);
      to.put(to.offsets[i] + place, p.columns[e], op::isfinite(factor) ? factor * p.values[e] : 0);
    }
  }
};

}  // namespace kiln::skeleton
