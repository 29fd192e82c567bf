// The steps that gather nodes into aggregates. See aggregation.cpp.
#pragma once

#include "solvers/multigrid/level_steps.hpp"

namespace kiln::skeleton {

/// The couplings between nodes: sums of magnitudes, or for a scalar equation its own matrix.
struct NodeGraph : SortedRows<f64> {
  const f64* diagonal;  ///< Of a scalar equation, whose entries couple only if they oppose it.
  /// The root of each node's strongest coupling, or 0 if the node is left to the smoother.
  f64* roots;
  u8* is_strong;

  KILN_FN f64 sign_in(i64 i) const { return diagonal && diagonal[i] > 0 ? -1 : 1; }
  KILN_FN f64 coupling(i64 i, f64 sign, i64 e) const {
    return columns[e] != i ? sign * values[e] : 0;
  }
};

/// The sums of magnitudes of each row's entries in each node.
struct SumNodeColumns {
  static constexpr const char* name = "step_SumNodeColumns";
  SortedRows<f64> a;
  u32 node_size;
  NewRows<f64> to{};

  KILN_FN u32 node_at(i64 e) const { return u32(a.columns[e]) / node_size; }

  KILN_FN void operator()(i64 i, RowTeam team) const {
    const EntryRange row = a.row(i);
    const auto starts_node = [&](i64 e) { return e == row.begin || node_at(e - 1) != node_at(e); };
    if (to.is_counting) {
      const i64 length = team.count(row, starts_node);
      if (team.leads()) to.offsets[i] = length;
      return;
    }
    team.select(row, starts_node, [&](i64 k, i64 first) {
      f64 sum = 0;
      for (i64 e = first; e < row.end && node_at(e) == node_at(first); ++e)
        sum += op::abs(a.values[e]);
      to.put(to.offsets[i] + k, node_at(first), sum);
    });
  }
};

/// An entry in another rank's column, for that rank to compare with its mirror image. The ranks
/// add these up, so an unused one is all zeros.
struct SampledEntry {
  f64 column;
  f64 value;
  f64 slack;
};

/// Step k looks at one of some scattered rows, if the rank has it. It is even if its column has the
/// same entries, its neighbours have about the same diagonal, and its couplings mostly the sign of
/// a Laplacian's.
struct SampleEvenRows {
  static constexpr const char* name = "step_SampleEvenRows";
  static constexpr i64 most_compared = 12;
  static constexpr f64 greatest_ratio = 2;
  static constexpr f64 most_contrary = 0.3;
  /// Long rows make the classical set-up dearer. On trilinear elements, aggregation up to this
  /// share takes 12% to 44% less time on a CPU, though up to four more iterations.
  static constexpr i64 long_row = 18;  ///< As on a face of such a mesh.
  static constexpr f64 most_contrary_if_long = 0.5;
  SortedRows<f64> a;
  Numbering window;
  const f64* diagonal;
  i64 rows;  ///< Of all ranks.
  u8* is_uneven;
  SampledEntry* for_others;  ///< `most_compared` for each step.

  KILN_FN void operator()(i64 k) const {
    is_uneven[k] = 0;
    if (!window.owns_index(scattered_row(k, rows))) return;
    const i64 i = window.place_of(scattered_row(k, rows));
    const EntryRange row = a.row(i);
    const f64 slack = 1e-6 * op::abs(diagonal[i]);
    bool holds = true;
    i64 listed = k * most_compared;
    for (i64 e = row.begin; e < row.end; e += 1 + row.size() / most_compared) {
      const i64 j = a.columns[e];
      const f64 ratio = diagonal[j] / diagonal[i];
      holds &= ratio < greatest_ratio && ratio * greatest_ratio > 1;
      if (window.is_own(j)) holds &= op::abs(a.values[e] - a.at(j, i)) <= slack;
      else for_others[listed++] = {f64(window.index_at(j)), a.values[e], slack};
    }
    f64 contrary = 0;
    for (i64 e = row.begin; e < lesser(row.end, row.begin + 64); ++e)
      contrary += a.columns[e] != i ? greater(a.values[e] / diagonal[i], 0.0) : 0;
    is_uneven[k] =
        !(holds && contrary <= (row.size() < long_row ? most_contrary : most_contrary_if_long));
  }
};

/// Step k compares what `SampleEvenRows` has left to this rank.
struct CompareWithMirror {
  static constexpr const char* name = "step_CompareWithMirror";
  SampleEvenRows sample;

  KILN_FN void operator()(i64 k) const {
    const Numbering& window = sample.window;
    const i64 i = window.place_of(scattered_row(k, sample.rows));
    for (i64 slot = 0; slot < SampleEvenRows::most_compared; ++slot) {
      const SampledEntry entry = sample.for_others[k * SampleEvenRows::most_compared + slot];
      if (!(entry.slack > 0) || !window.owns_index(i64(entry.column))) continue;
      const f64 mirror = i < 0 ? 0 : sample.a.at(window.place_of(i64(entry.column)), i);
      if (!(op::abs(entry.value - mirror) <= entry.slack)) sample.is_uneven[k] = 1;
    }
  }
};

/// A node's rank in the choice of seeds: its state, and then a hash of its index.
struct SeedKey {
  enum State : u64 { member, undecided, seed };
  static KILN_FN u64 of(State state, i64 node) { return u64(state) << 32 | shuffled_index(node); }
  static KILN_FN u64 with(State state, u64 key) { return u64(state) << 32 | u32(key); }
  static KILN_FN State state(u64 key) { return State(key >> 32); }
};

struct WeighNodes {
  static constexpr const char* name = "step_WeighNodes";
  /// A node whose couplings are all below this share of its own block is as good as fixed.
  static constexpr f64 least_coupling = 1e-3;
  NodeGraph g;
  Numbering window;
  u64* keys;

  KILN_FN void operator()(i64 i, RowTeam team) const {
    const f64 sign = g.sign_in(i);
    const f64 most = team.max(g.row(i), 0.0, [&](i64 e) { return g.coupling(i, sign, e); });
    if (!team.leads()) return;
    const bool is_coupled =
        most > least_coupling * op::abs(g.diagonal ? g.diagonal[i] : g.at(i, i));
    g.roots[i] = is_coupled ? op::sqrt(most) : 0;
    keys[i] = SeedKey::of(is_coupled ? SeedKey::undecided : SeedKey::member, window.index_at(i));
  }
};

/// A coupling is strong if it is a good share of the geometric mean of both nodes' strongest.
struct MarkStrongCouplings {
  static constexpr const char* name = "step_MarkStrongCouplings";
  NodeGraph g;
  f64 least_share;

  KILN_FN void operator()(i64 i, RowTeam team) const {
    const f64 sign = g.sign_in(i);
    const f64 own = least_share * g.roots[i];
    team.each(g.row(i), [&](i64 e) {
      const f64 least = own * g.roots[g.columns[e]];
      g.is_strong[e] = (least > 0) & (g.coupling(i, sign, e) >= least);
    });
  }
};

/// The greatest of a node's own key and those of its strong neighbours.
KILN_FN u64 greatest_near(const NodeGraph& g, const u64* keys, i64 i, RowTeam team) {
  return team.max(g.row(i), keys[i], [&](i64 e) { return keys[g.columns[e]] * g.is_strong[e]; });
}

/// Once a node has a seed beside it, or no undecided node, it need not look again.
struct SpreadKeys {
  static constexpr const char* name = "step_SpreadKeys";
  NodeGraph g;
  const u64* keys;
  u64* near;
  u32 round;

  KILN_FN void operator()(i64 i, RowTeam team) const {
    const bool is_open = round == 1 || SeedKey::state(near[i]) == SeedKey::undecided;
    team.sync();
    if (!is_open) return;
    const u64 most = greatest_near(g, keys, i, team);
    if (team.leads()) near[i] = most;
  }
};

/// A node becomes a seed if none within two steps outranks it, and a member if a seed is that near.
struct SettleNodes {
  static constexpr const char* name = "step_SettleNodes";
  NodeGraph g;
  u64* keys;
  const u64* near;
  u32 round;
  u32* last_open_round;

  KILN_FN void operator()(i64 i, RowTeam team) const {
    const u64 own = keys[i];
    team.sync();
    if (SeedKey::state(own) != SeedKey::undecided) return;
    const u64 most = greatest_near(g, near, i, team);
    if (!team.leads()) return;
    if (most == own) keys[i] = SeedKey::with(SeedKey::seed, own);
    else if (SeedKey::state(most) == SeedKey::seed) keys[i] = SeedKey::with(SeedKey::member, own);
    else store_racing(*last_open_round, round);
  }
};

struct FlagSeeds {
  static constexpr const char* name = "step_FlagSeeds";
  const u64* keys;
  i64* flags;

  KILN_FN void operator()(i64 i) const { flags[i] = SeedKey::state(keys[i]) == SeedKey::seed; }
};

/// A node that has no aggregate joins that of its strongest neighbour with one.
struct JoinAggregates {
  static constexpr const char* name = "step_JoinAggregates";
  NodeGraph g;
  const i64* seed_numbers;  ///< The running count of seeds.
  const i32* before;        ///< Each node's aggregate, or -1. If null, only the seeds have theirs.
  i32* after;

  KILN_FN i32 aggregate_of(i64 i) const {
    if (before) return before[i];
    return seed_numbers[i + 1] > seed_numbers[i] ? i32(seed_numbers[i]) : -1;
  }

  KILN_FN void operator()(i64 i, RowTeam team) const {
    const i32 own = aggregate_of(i);
    const u64 best = team.max(own < 0 ? g.row(i) : EntryRange{}, u64(0), [&](i64 e) {
      const i32 other = g.is_strong[e] ? aggregate_of(g.columns[e]) : -1;
      return other < 0 ? 0 : bit_cast<u64>(op::abs(g.values[e])) >> 32 << 32 | u32(other + 1);
    });
    if (team.leads()) after[i] = own >= 0 ? own : i32(u32(best)) - 1;
  }
};

}  // namespace kiln::skeleton
