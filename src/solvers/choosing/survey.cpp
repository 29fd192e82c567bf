#include "solvers/choosing/survey.hpp"

#include <cmath>
#include <kiln/dispatch.hpp>

#include "kiln_internal_patterns.hpp"
#include "runtime/fail.hpp"
#include "runtime/functions.hpp"

namespace kiln::detail {
namespace {

/// Compares u · A v with v · A u, for random vectors that give every row about the same say. Each
/// of the two is then about a twelfth of the root of the rows.
template <class T>
bool is_symmetric(System<T>& system, Queue& queue, View<const T> weights) {
  constexpr double tolerance = 1e-6;
  const DeviceVec<T> u = kiln_internal::random_multiples(weights, 1);
  const DeviceVec<T> v = kiln_internal::random_multiples(weights, 2);
  auto product = DeviceVec<T>::uninitialized(u.size(), u.device());
  DeviceVec<double> dots(4, u.device());
  system.multiply_with_dots(queue, u, v, product, dots.subview(0, 2));
  system.multiply_with_dots(queue, v, u, product, dots.subview(2, 2));
  const std::vector<double> found = dots.to_host();
  return std::abs(found[0] - found[2]) <= tolerance * std::sqrt(double(u.size()));
}

}  // namespace

template <class T>
Survey<T>::Survey(System<T>& system)
    : weights(DeviceVec<T>::uninitialized(system.size(), system.device())) {
  Queue queue(system.device());
  DeviceVec<std::int64_t> signs(2, system.device());
  DeviceVec<double> sizes(6, system.device());
  static const Kernel& survey = own_kernel(text_of("survey_", type_of<T>, "_any_layout"));
  run(queue, survey,
      {system.whole_matrix(), weights, signs.at(0), signs.at(1), sizes.at(0), sizes.at(1),
       sizes.at(2), sizes.at(3), sizes.at(4), sizes.at(5)});
  const bool symmetric = is_symmetric<T>(system, queue, weights);
  const std::vector<std::int64_t> counts = signs.to_host();
  std::array<double, 6> found{};
  sizes.copy_to_host(found);
  const auto [least, most, crowding, leak, reach, leaky] = found;
  const auto rows = double(system.size());
  traits = {.rows = system.size(),
            .entries = system.matrix()->entries,
            .on_gpu = system.device() != Device::cpu(),
            .is_finite = std::isfinite(most),
            .is_symmetric = symmetric,
            .zeros = system.size() - counts[0] - counts[1],
            .has_both_signs = counts[0] > 0 && counts[1] > 0,
            .row_range = most / least,
            .crowding = crowding / rows,
            .depth = std::min(rows * rows / reach, 5 * rows / std::max(leaky, 1.0)),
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
