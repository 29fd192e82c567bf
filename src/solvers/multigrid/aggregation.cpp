// Smoothed aggregation (Vaněk, Mandel and Brezina 1996). The seeds of the aggregates are a maximal
// set of nodes that lie three steps apart (Bell, Dalton and Olson 2012).
#include <cmath>

#include "kiln_internal_patterns.hpp"
#include "solvers/multigrid/coarsening.hpp"
#include "solvers/multigrid/smoothing_steps.hpp"
#include "solvers/multigrid/tuning.hpp"

namespace kiln::detail::multigrid {
namespace {

using namespace skeleton;

Entries couplings_of(const Entries& a, int node_size) {
  Entries by_columns =
      build_rows(*a.pattern(), a.rows() / node_size, SumNodeColumns{rows_of(a), u32(node_size)});
  if (node_size == 1) return by_columns;
  return grouping(a.rows(), node_size, a.device()).transposed() * by_columns;
}

struct Aggregates {
  DeviceVec<i32> of_nodes;  ///< -1 for a node that is in none.
  std::size_t count;
};

Aggregates find_aggregates(const Pattern& nodes, const NodeGraph& graph, double least_share) {
  const Device device = nodes.offsets.device();
  auto keys = DeviceVec<u64>::uninitialized(nodes.rows, device);
  auto near = DeviceVec<u64>::uninitialized(nodes.rows, device);
  for_each_row(nodes, WeighNodes{graph, keys.data()});
  for_each_row(nodes, MarkStrongCouplings{graph, least_share});
  until_decided(device, [&](u32 round, u32* last_open_round) {
    for_each_row(nodes, SpreadKeys{graph, keys.data(), near.data(), round});
    for_each_row(nodes, SettleNodes{graph, keys.data(), near.data(), round, last_open_round});
  });
  DeviceVec<i64> numbers = new_counts(nodes.rows, device);
  for_each_index(device, nodes.rows, FlagSeeds{keys.data(), numbers.data()});
  const std::size_t count = counts_to_offsets(numbers);
  auto within_one = DeviceVec<i32>::uninitialized(nodes.rows, device);
  auto within_two = DeviceVec<i32>::uninitialized(nodes.rows, device);
  for_each_row(nodes, JoinAggregates{graph, numbers.data(), nullptr, within_one.data()});
  for_each_row(nodes, JoinAggregates{graph, nullptr, within_one.data(), within_two.data()});
  return {std::move(within_two), count};
}

/// The interpolation that holds the modes exactly, and has no overlap between aggregates.
Entries tentative_interpolation(const Pattern& unknowns, const Pattern& nodes,
                                const Aggregates& aggregates, Modes& modes) {
  const i32* of_nodes = aggregates.of_nodes.data();
  if (modes.block.empty())
    return build_rows(unknowns, aggregates.count, ListInAggregates{of_nodes, 1, 1, nullptr});
  const Entries members =
      build_rows(nodes, aggregates.count, ListInAggregates{of_nodes, 1, 1, nullptr}).transposed();
  const std::size_t coarse_rows = aggregates.count * modes.count;
  DeviceVec<double> coarse(coarse_rows * modes.count, members.device());
  for_each_row(*members.pattern(),
               OrthonormaliseModes{rows_of(members), modes.node_size, modes.count,
                                   modes.block.data(), coarse.data()});
  Entries tentative =
      build_rows(unknowns, coarse_rows,
                 ListInAggregates{of_nodes, u32(modes.node_size), modes.count, modes.block.data()});
  modes = {std::move(coarse), modes.count, modes.count, true};
  return tentative;
}

/// Of D⁻¹ A, by the power method, which falls a little short. It is rounded up so far that the
/// order of the last two sums does not show.
double spectral_radius(const Entries& a, View<const double> diagonal) {
  auto x = DeviceVec<double>::uninitialized(a.rows(), a.device());
  auto y = DeviceVec<double>::uninitialized(a.rows(), a.device());
  for (int k = 0; k < power_steps; ++k) {
    std::swap(x, y);
    for_each_row(*a.pattern(),
                 PowerStep{rows_of(a), diagonal.data(), k > 0 ? x.data() : nullptr, y.data()});
  }
  const double growth = kiln_internal::dots(y, y).yy / kiln_internal::dots(x, x).yy;
  return std::floor(16 * std::sqrt(growth) + 1.5) / 16;
}

Entries damped_jacobi(const Entries& a, View<const double> diagonal) {
  const double weight = node_damping / spectral_radius(a, diagonal);
  auto values = DeviceVec<double>::uninitialized(a.nnz(), a.device());
  for_each_row(*a.pattern(), DampJacobi{rows_of(a), diagonal.data(),
                                        std::isfinite(weight) ? weight : 0, values.data()});
  return {a.pattern(), std::move(values)};
}

}  // namespace

/// P is one step of Jacobi's iteration on the tentative interpolation.
std::optional<Entries> aggregated_interpolation(const Entries& a, View<const double> diagonal,
                                                Modes& modes) {
  const bool is_scalar = modes.count == 1 && modes.node_size == 1;
  std::optional<Entries> summed;
  if (!modes.block.empty()) summed = couplings_of(a, modes.node_size);
  const Entries& couplings = summed ? *summed : a;
  auto roots = DeviceVec<double>::uninitialized(couplings.rows(), a.device());
  auto is_strong = DeviceVec<u8>::uninitialized(couplings.nnz(), a.device());
  const NodeGraph graph{rows_of(couplings), summed ? nullptr : diagonal.data(), roots.data(),
                        is_strong.data()};
  const Aggregates aggregates = find_aggregates(
      *couplings.pattern(), graph, is_scalar ? least_scalar_strength : least_node_strength);
  const Entries jacobi = is_scalar ? build_rows(*a.pattern(), a.rows(),
                                                FilterJacobi{rows_of(a), graph, diagonal.data(),
                                                             modes.block.data(), scalar_damping})
                                   : damped_jacobi(a, diagonal);
  const std::size_t most = fill_limit(a.nnz()) + a.rows() * modes.count;
  const Runs runs = modes.runs();
  const Entries tentative =
      tentative_interpolation(*a.pattern(), *couplings.pattern(), aggregates, modes);
  KnownProduct unused;
  return product_of_runs(most, jacobi, tentative, runs, unused);
}

bool suits_aggregation(const Entries& a, View<const double> diagonal) {
  constexpr int places = 256;
  if (a.rows() == 0) return false;
  auto is_even = DeviceVec<u8>::uninitialized(places, a.device());
  for_each_index(a.device(), places,
                 SampleEvenRows{rows_of(a), diagonal.data(), i64(a.rows()), is_even.data()});
  return 4 * std::ranges::count(is_even.to_host(), 1) >= 3 * places;
}

Modes constant_modes(std::size_t rows, int node_size, Device device) {
  if (node_size == 1) return {{}, 1, 1};
  auto block = DeviceVec<double>::uninitialized(rows * node_size, device);
  for_each_index(device, rows, SetConstantModes{node_size, block.data()});
  return {std::move(block), node_size, node_size};
}

}  // namespace kiln::detail::multigrid
