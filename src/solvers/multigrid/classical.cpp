// Classical coarsening. PMIS (De Sterck, Yang and Heys 2006) picks the coarse points. The
// interpolation is extended+e, the form of extended+i that is one sparse product and needs no entry
// of the transpose (Li, Sjögreen and Yang 2021).
#include "solvers/multigrid/coarsening.hpp"
#include "solvers/multigrid/interpolation_steps.hpp"
#include "solvers/multigrid/tuning.hpp"

namespace kiln::detail::multigrid {
namespace {

using namespace skeleton;

void split_points(const SplitCsr& a, const StrongGraph& graph, View<const double> diagonal) {
  const Pattern& pattern = a.pattern();
  const Window& window = *a.cols;
  DeviceVec<u32> influence(pattern.rows, a.device());
  DeviceVec<u32> beaten_in(pattern.rows, a.device());
  for_each_row(pattern, FindStrong{graph, diagonal.data(), least_classical_strength,
                                   least_contested_strength, influence.data()});
  window.fold_counts(influence.data(), Fold::sum);
  window.share(graph.points);
  until_decided(window, [&](u32 round, u32* last_open_round) {
    for_each_row(pattern, ContestPoints{graph, window.on_device(), influence.data(),
                                        beaten_in.data(), round});
    window.fold_counts(beaten_in.data(), Fold::max);
    for_each_row(pattern, SettlePoints{graph, beaten_in.data(), round, last_open_round});
    window.share(graph.points);
  });
}

/// `neighbours` and `reach`: see interpolation_steps.hpp.
std::pair<SplitCsr, SplitCsr> factors_of_weights(const SplitCsr& a, View<const double> diagonal,
                                                 View<double> divisors) {
  const Pattern& pattern = a.pattern();
  const Window& window = *a.cols;
  const Device device = a.device();
  auto is_strong = DeviceVec<u8>::uninitialized(a.local.nnz(), device);
  const Buffer points(window.size(), sizeof(Point), device);
  const StrongGraph graph{rows_of(a.local), is_strong.data(), static_cast<Point*>(points.data())};
  split_points(a, graph, diagonal);

  const Buffer links(a.local.nnz(), sizeof(Link), device);
  auto totals = DeviceVec<double>::uninitialized(window.size(), device);
  auto returned = DeviceVec<double>::uninitialized(window.size(), device);
  DeviceVec<i64> numbers = new_counts(window.size(), device);
  Unfilled<double> neighbours(window.size(), device);
  Unfilled<double> reach(window.size(), device);
  InterpolationRows rows{
      rows_of(a.local), window.on_device(), graph.points,    static_cast<Link*>(links.data()),
      numbers.data(),   totals.data(),      returned.data(), neighbours.to_count(),
      reach.to_count()};
  for_each_row(pattern, ClassifyLinks{rows, is_strong.data()});
  window.share(returned.data());
  const std::size_t coarse = counts_to_offsets(numbers);
  rows.neighbours = neighbours.to_fill();
  rows.reach = reach.to_fill();
  for_each_row(pattern, ListLinks{rows, divisors.data()});
  return {a.with(std::move(neighbours).finished(window.size())),
          {std::move(reach).finished(coarse), a.rows, window.subset(numbers, coarse)}};
}

}  // namespace

std::optional<SplitCsr> classical_interpolation(const SplitCsr& a, View<const double> diagonal) {
  auto divisors = DeviceVec<double>::uninitialized(a.rows->size(), a.device());
  const std::optional<SplitCsr> weights = [&] {
    auto [neighbours, reach] = factors_of_weights(a, diagonal, divisors);
    return product_within(fill_limit(a.total_entries()), neighbours, std::move(reach));
  }();
  if (!weights) return {};
  return weights->with(build_rows(
      weights->pattern(), weights->cols->size(),
      TruncateWeights{rows_of(weights->local), weights->rows->on_device(),
                      weights->cols->on_device(), divisors.data(), most_weights_per_row}));
}

}  // namespace kiln::detail::multigrid
