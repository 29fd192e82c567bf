#include "solvers/null_space.hpp"

#include <cmath>

#include "kiln_internal_patterns.hpp"
#include "solvers/norm.hpp"
#include "solvers/preconditioners/factors.hpp"
#include "solvers/preconditioners/steps.hpp"

namespace kiln::detail {

template <class T>
NullSpace<T>::NullSpace(System<T>& system, Queue& queue, const Vectors& vectors) : system_(system) {
  const std::size_t size = system.size();
  const Block block = checked_block(system.ranks(), vectors, "nullspace", size, queue.device());
  if (block.count > 0) dots_ = DeviceVec<double>(2, queue.device());
  for (int k = 0; k < block.count; ++k) {
    auto vector = DeviceVec<T>::uninitialized(size, queue.device());
    for_each_index(queue.device(), size,
                   skeleton::TakeColumn<T>{block.values.data(), block.count, k, vector.data()});
    const double whole = squared_norm<T>(system.ranks(), vector);
    // Gram-Schmidt twice leaves it orthogonal to rounding.
    remove_from(queue, vector);
    remove_from(queue, vector);
    const double rest = squared_norm<T>(system.ranks(), vector);
    if (!(rest > whole * std::pow(64 * std::numeric_limits<T>::epsilon(), 2))) continue;
    kiln_internal::blend(queue, vector, vector, 1 / std::sqrt(rest), 0, vector);
    basis_.push_back(std::move(vector));
  }
}

template <class T>
void NullSpace<T>::remove_from(Queue& queue, View<T> x) {
  for (const DeviceVec<T>& vector : basis_) {
    kiln_internal::dots(queue, vector, x, dots_.at(0), dots_.at(1));
    system_.add_up(queue, dots_);
    kiln_internal::without_part(queue, x, vector, dots_.at(0), dots_.at(1), x);
  }
}

template class NullSpace<float>;
template class NullSpace<double>;

}  // namespace kiln::detail
