// Smoothed aggregation (Vaněk, Mandel and Brezina 1996). The seeds of the aggregates are a maximal
// set of nodes that lie three steps apart (Bell, Dalton and Olson 2012).
#include <cmath>

#include "kiln_internal_patterns.hpp"
#include "solvers/multigrid/coarsening.hpp"
#include "solvers/multigrid/smoothing_steps.hpp"
#include "solvers/multigrid/tuning.hpp"
#include "solvers/norm.hpp"

namespace kiln::detail::multigrid {
namespace {

using namespace skeleton;

SplitCsr couplings_of(const SplitCsr& a, int node_size) {
  const std::size_t rows = a.rows->size();
  Entries by_columns =
      build_rows(a.pattern(), rows / node_size, SumNodeColumns{rows_of(a.local), u32(node_size)});
  if (node_size == 1) return a.with(std::move(by_columns));
  const SharedWindow nodes = a.rows->scaled(1, node_size);
  return {grouping(rows, node_size, a.device()).transposed() * by_columns, nodes, nodes};
}

struct Aggregates {
  DeviceVec<i32> of_nodes;  ///< Places of `window`, or -1 for a node that is in none.
  SharedWindow window;      ///< A rank owns the aggregates whose seeds it owns.
};

Aggregates find_aggregates(const SplitCsr& couplings, const NodeGraph& graph, double least_share) {
  const Pattern& nodes = couplings.pattern();
  const Window& window = *couplings.cols;
  const Device device = window.device();
  auto keys = DeviceVec<u64>::uninitialized(nodes.rows, device);
  auto near = DeviceVec<u64>::uninitialized(nodes.rows, device);
  for_each_row(nodes, WeighNodes{graph, window.on_device(), keys.data()});
  window.share(graph.roots);
  window.share(keys.data());
  for_each_row(nodes, MarkStrongCouplings{graph, least_share});
  until_decided(window, [&](u32 round, u32* last_open_round) {
    for_each_row(nodes, SpreadKeys{graph, keys.data(), near.data(), round});
    window.share(near.data());
    for_each_row(nodes, SettleNodes{graph, keys.data(), near.data(), round, last_open_round});
    window.share(keys.data());
  });
  DeviceVec<i64> numbers = new_counts(nodes.rows, device);
  for_each_index(device, nodes.rows, FlagSeeds{keys.data(), numbers.data()});
  const std::size_t count = counts_to_offsets(numbers);
  SharedWindow seeds = window.subset(numbers, count);
  auto within_one = DeviceVec<i32>::uninitialized(nodes.rows, device);
  auto within_two = DeviceVec<i32>::uninitialized(nodes.rows, device);
  for_each_row(nodes, JoinAggregates{graph, numbers.data(), nullptr, within_one.data()});
  window.share_places(within_one, seeds);
  for_each_row(nodes, JoinAggregates{graph, nullptr, within_one.data(), within_two.data()});
  return {std::move(within_two), std::move(seeds)};
}

/// The interpolation that holds the modes exactly, and has no overlap between aggregates.
SplitCsr tentative_interpolation(const SplitCsr& a, const Window& nodes,
                                 const Aggregates& aggregates, Modes& modes) {
  const Device device = a.device();
  const auto listed = [&](const Window& rows, SharedWindow cols, ListInAggregates step) {
    step.aggregates = aggregates.of_nodes.data() + nodes.below();
    Entries local =
        build_rows({rows.count(), rows.count() * step.count, device}, cols->size(), step);
    return SplitCsr{std::move(local), rows.without_ghosts(), std::move(cols)};
  };
  const ListInAggregates ones{nullptr, 1, 1, nullptr};
  if (!modes.block) return listed(nodes, aggregates.window, ones);

  // The owner of an aggregate borrows the modes of its members, and gives them back orthonormal.
  const SplitCsr members = transposed(listed(nodes, aggregates.window, ones));
  const std::size_t width = std::size_t(modes.node_size) * modes.count;
  DeviceVec<double> block = members.cols->extended(std::move(*modes.block), width);
  DeviceVec<double> coarse(members.rows->count() * modes.count * modes.count, device);
  for_each_row(members.pattern(), OrthonormaliseModes{rows_of(members.pattern()), modes.node_size,
                                                      modes.count, block.data(), coarse.data()});
  members.cols->give_back(block.data(), width);
  SplitCsr tentative = listed(
      *a.rows, aggregates.window->scaled(modes.count, 1),
      {nullptr, u32(modes.node_size), modes.count, members.cols->own(block.view(), width).data()});
  modes = {std::move(coarse), modes.count, modes.count, true};
  return tentative;
}

/// Of D⁻¹ A, by the power method, which falls a little short. It is rounded up so far that the
/// order of the last two sums does not show.
double spectral_radius(const SplitCsr& a, View<const double> diagonal) {
  const Window& window = *a.cols;
  auto x = DeviceVec<double>::uninitialized(window.size(), a.device());
  auto y = DeviceVec<double>::uninitialized(window.size(), a.device());
  for (int k = 0; k < power_steps; ++k) {
    std::swap(x, y);
    if (k > 0) window.share(x.data());
    for_each_row(a.pattern(), PowerStep{rows_of(a.local), window.on_device(), diagonal.data(),
                                        k > 0 ? x.data() : nullptr, y.data()});
  }
  const double after = squared_norm<double>(a.ranks(), window.own(y.view()));
  const double before = squared_norm<double>(a.ranks(), window.own(x.view()));
  return std::floor(16 * std::sqrt(after / before) + 1.5) / 16;
}

Entries damped_jacobi(const SplitCsr& a, View<const double> diagonal) {
  const double weight = node_damping / spectral_radius(a, diagonal);
  auto values = DeviceVec<double>::uninitialized(a.local.nnz(), a.device());
  for_each_row(a.pattern(), DampJacobi{rows_of(a.local), diagonal.data(),
                                       std::isfinite(weight) ? weight : 0, values.data()});
  return {a.local.pattern(), std::move(values)};
}

Entries filtered_jacobi(const SplitCsr& a, View<const double> diagonal, const NodeGraph& graph,
                        const Modes& modes) {
  DeviceVec<double> mode;
  if (modes.block) mode = a.cols->extended(*modes.block);
  return build_rows(
      a.pattern(), a.cols->size(),
      FilterJacobi{rows_of(a.local), graph, diagonal.data(), mode.data(), scalar_damping});
}

}  // namespace

/// P is one step of Jacobi's iteration on the tentative interpolation.
std::optional<SplitCsr> aggregated_interpolation(const SplitCsr& a, View<const double> diagonal,
                                                 Modes& modes) {
  const bool is_scalar = modes.count == 1 && modes.node_size == 1;
  std::optional<SplitCsr> summed;
  if (modes.block) summed = couplings_of(a, modes.node_size);
  const SplitCsr& couplings = summed ? *summed : a;
  auto roots = DeviceVec<double>::uninitialized(couplings.rows->size(), a.device());
  auto is_strong = DeviceVec<u8>::uninitialized(couplings.local.nnz(), a.device());
  const NodeGraph graph{rows_of(couplings.local), summed ? nullptr : diagonal.data(), roots.data(),
                        is_strong.data()};
  const Aggregates aggregates =
      find_aggregates(couplings, graph, is_scalar ? least_scalar_strength : least_node_strength);
  const SplitCsr jacobi =
      a.with(is_scalar ? filtered_jacobi(a, diagonal, graph, modes) : damped_jacobi(a, diagonal));
  const std::size_t most = fill_limit(a.total_entries()) + a.total_rows() * modes.count;
  const Runs runs = modes.runs();
  return product_within(most, jacobi,
                        tentative_interpolation(a, *couplings.rows, aggregates, modes), runs);
}

bool suits_aggregation(const SplitCsr& a, View<const double> diagonal) {
  constexpr std::size_t places = 256;
  constexpr std::size_t words = SampleEvenRows::most_compared * sizeof(SampledEntry) / sizeof(f64);
  if (a.total_rows() == 0) return false;
  Ranks& ranks = a.ranks();
  auto is_uneven = DeviceVec<u8>::uninitialized(places, a.device());
  DeviceVec<double> for_others(ranks.is_alone() ? 0 : places * words, a.device());
  const SampleEvenRows sample{rows_of(a.local), a.cols->on_device(),
                              diagonal.data(),  i64(a.total_rows()),
                              is_uneven.data(), reinterpret_cast<SampledEntry*>(for_others.data())};
  for_each_index(a.device(), places, sample);
  if (!ranks.is_alone()) {
    std::vector<double> all = for_others.to_host();
    fold_elements<Fold::sum, double>(ranks, all);
    for_others.copy_from_host(all);
    for_each_index(a.device(), places, CompareWithMirror{sample});
  }
  std::vector<u8> found = is_uneven.to_host();
  fold_elements<Fold::any, u8>(ranks, found);
  return 4 * std::size_t(std::ranges::count(found, 0)) >= 3 * places;
}

Modes constant_modes(const Window& rows, int node_size) {
  if (node_size == 1) return {{}, 1, 1};
  auto block = DeviceVec<double>::uninitialized(rows.count() * node_size, rows.device());
  for_each_index(rows.device(), rows.count(),
                 SetConstantModes{node_size, rows.split().first(), block.data()});
  return {std::move(block), node_size, node_size};
}

}  // namespace kiln::detail::multigrid
