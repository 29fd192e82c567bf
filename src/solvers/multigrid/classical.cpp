// Classical coarsening. PMIS (De Sterck, Yang and Heys 2006) picks the coarse points. The
// interpolation is extended+e, the form of extended+i that is one sparse product and needs no entry
// of the transpose (Li, Sjögreen and Yang 2021).
#include "solvers/multigrid/coarsening.hpp"
#include "solvers/multigrid/interpolation_steps.hpp"
#include "solvers/multigrid/tuning.hpp"

namespace kiln::detail::multigrid {
namespace {

using namespace skeleton;

void split_points(const Pattern& pattern, const StrongGraph& graph, View<const double> diagonal) {
  const Device device = diagonal.device();
  DeviceVec<u32> influence(pattern.rows, device);
  DeviceVec<u32> beaten_in(pattern.rows, device);
  for_each_row(pattern,
               FindStrong{graph, diagonal.data(), least_classical_strength, influence.data()});
  until_decided(device, [&](u32 round, u32* last_open_round) {
    for_each_row(pattern, ContestPoints{graph, influence.data(), beaten_in.data(), round});
    for_each_row(pattern, SettlePoints{graph, beaten_in.data(), round, last_open_round});
  });
}

/// `neighbours` and `reach`: see interpolation_steps.hpp.
std::pair<Entries, Entries> factors_of_weights(const Entries& a, View<const double> diagonal,
                                               View<double> divisors) {
  const Pattern& pattern = *a.pattern();
  auto is_strong = DeviceVec<u8>::uninitialized(a.nnz(), a.device());
  const Buffer points(a.rows(), sizeof(Point), a.device());
  const StrongGraph graph{rows_of(a), is_strong.data(), static_cast<Point*>(points.data())};
  split_points(pattern, graph, diagonal);

  const Device device = a.device();
  const Buffer links(a.nnz(), sizeof(Link), device);
  auto totals = DeviceVec<double>::uninitialized(a.rows(), device);
  auto returned = DeviceVec<double>::uninitialized(a.rows(), device);
  DeviceVec<i64> numbers = new_counts(a.rows(), device);
  Unfilled<double> neighbours(a.rows(), device);
  Unfilled<double> reach(a.rows(), device);
  InterpolationRows rows{rows_of(a),
                         graph.points,
                         static_cast<Link*>(links.data()),
                         numbers.data(),
                         totals.data(),
                         returned.data(),
                         neighbours.to_count(),
                         reach.to_count()};
  for_each_row(pattern, ClassifyLinks{rows, is_strong.data()});
  const std::size_t coarse = counts_to_offsets(numbers);
  rows.neighbours = neighbours.to_fill();
  rows.reach = reach.to_fill();
  for_each_row(pattern, ListLinks{rows, divisors.data()});
  return {std::move(neighbours).finished(a.rows()), std::move(reach).finished(coarse)};
}

}  // namespace

std::optional<Entries> classical_interpolation(const Entries& a, View<const double> diagonal) {
  auto divisors = DeviceVec<double>::uninitialized(a.rows(), a.device());
  const std::optional<Entries> weights = [&] {
    const auto [neighbours, reach] = factors_of_weights(a, diagonal, divisors);
    return product_within(fill_limit(a.nnz()), neighbours, reach);
  }();
  if (!weights) return {};
  return build_rows(*weights->pattern(), weights->cols(),
                    TruncateWeights{rows_of(*weights), divisors.data(), most_weights_per_row});
}

}  // namespace kiln::detail::multigrid
