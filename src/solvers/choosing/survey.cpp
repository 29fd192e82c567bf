#include "solvers/choosing/survey.hpp"

#include <cmath>
#include <kiln/dispatch.hpp>

#include "kiln_internal_patterns.hpp"
#include "runtime/fail.hpp"
#include "runtime/functions.hpp"
#include "solvers/choosing/steps.hpp"

namespace kiln::detail {
namespace {

/// Compares u · A v with v · A u, for random vectors that give every row about the same say. Each
/// of the two is then about a twelfth of the root of the rows.
template <class T>
bool is_symmetric(System<T>& system, Queue& queue, View<const T> weights, double rows) {
  constexpr double tolerance = 1e-6;
  const std::uint64_t seed = 2 * std::uint64_t(system.ranks().rank());
  const DeviceVec<T> u = kiln_internal::random_multiples(weights, seed + 1);
  const DeviceVec<T> v = kiln_internal::random_multiples(weights, seed + 2);
  auto product = DeviceVec<T>::uninitialized(u.size(), u.device());
  DeviceVec<double> dots(4, u.device());
  system.multiply_with_dots(queue, u, v, product, dots.subview(0, 2));
  system.multiply_with_dots(queue, v, u, product, dots.subview(2, 2));
  system.add_up(queue, dots);
  const std::vector<double> found = dots.to_host();
  return std::abs(found[0] - found[2]) <= tolerance * std::sqrt(rows);
}

/// The five results of the row `row_sums`, for the rank's whole rows.
template <class T>
std::array<DeviceVec<T>, 5> row_sums(SplitMatrix<T>& matrix, Queue& queue) {
  std::array<DeviceVec<T>, 5> sums;
  for (auto& vector : sums)
    vector = DeviceVec<T>::uninitialized(matrix.rows().count(), matrix.device());
  auto& [diagonal, size, total, farthest, strongest] = sums;
  static const Kernel& kernel = own_kernel(text_of("row_sums_", type_of<T>, "_any_layout"));
  run(queue, kernel, {matrix.own().argument(), diagonal, size, total, farthest, strongest});
  if (const auto* outside = matrix.outside()) {
    const Entries border = outside->border.entries();
    for_each_index(
        matrix.device(), border.rows(),
        skeleton::AddBorderSums<T>{rows_of(border), outside->rows.data(), matrix.cols().on_device(),
                                   size.data(), total.data(), farthest.data(), strongest.data()});
  }
  return sums;
}

}  // namespace

template <class T>
Survey<T>::Survey(System<T>& system)
    : weights(DeviceVec<T>::uninitialized(system.size(), system.device())) {
  Queue queue(system.device());
  DeviceVec<std::int64_t> signs(2, system.device());
  DeviceVec<double> sizes(7, system.device());
  SplitMatrix<T>& matrix = *system.split_matrix();
  {
    const auto sums = row_sums(matrix, queue);
    kiln_internal::survey(queue, sums[0], sums[1], sums[2], sums[3], sums[4], weights, signs.at(0),
                          signs.at(1), sizes.at(0), sizes.at(1), sizes.at(2), sizes.at(3),
                          sizes.at(4), sizes.at(5), sizes.at(6));
  }
  const auto total = std::size_t(matrix.rows().total());
  const auto rows = double(total);
  const bool symmetric = is_symmetric<T>(system, queue, weights, rows);
  std::vector<std::int64_t> counts = signs.to_host();
  std::array<double, 7> found{};
  sizes.copy_to_host(found);
  auto [least, most, crowding, leak, reach, leaky, stretched] = found;
  Ranks& ranks = system.ranks();
  fold_elements<Fold::sum, std::int64_t>(ranks, counts);
  fold_each<Fold::sum>(ranks, crowding, reach, leaky, stretched);
  fold_each<Fold::max>(ranks, most, leak);
  fold_each<Fold::min>(ranks, least);
  traits = {.rows = total,
            .entries = matrix.total_entries(),
            .on_gpu = system.device() != Device::cpu(),
            .is_finite = std::isfinite(most),
            .is_symmetric = symmetric,
            .zeros = total - counts[0] - counts[1],
            .has_both_signs = counts[0] > 0 && counts[1] > 0,
            .row_range = most / least,
            .crowding = crowding / rows,
            .depth = std::min(rows * rows / reach, 5 * rows / std::max(leaky, 1.0)),
            .is_anisotropic = 2 * stretched > rows,
            .has_zero_sums = leak <= 4 * std::numeric_limits<T>::epsilon()};
}

std::string Traits::described() const {
  return text_of("the matrix is ", is_symmetric ? "symmetric" : "not symmetric",
                 zeros > 0        ? text_of(", with ", zeros, " zeros on its diagonal")
                 : has_both_signs ? ", with both signs on its diagonal"
                                  : "",
                 has_zero_sums ? ", and its rows add up to zero" : "");
}

template struct Survey<float>;
template struct Survey<double>;

}  // namespace kiln::detail
