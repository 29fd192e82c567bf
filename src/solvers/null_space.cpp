#include "solvers/null_space.hpp"

#include <cmath>

#include "kiln_internal_patterns.hpp"
#include "solvers/preconditioners/steps.hpp"

namespace kiln::detail {

template <class T>
NullSpace<T>::NullSpace(Queue& queue, const Vectors& vectors, std::size_t size)
    : dots_(2, queue.device()) {
  const DeviceVec<double> block = checked_block(vectors, "nullspace", size, queue.device());
  const std::size_t count = block.size() / size;
  for (std::size_t k = 0; k < count; ++k) {
    auto vector = DeviceVec<T>::uninitialized(size, queue.device());
    for_each_index(queue.device(), size,
                   skeleton::TakeColumn<T>{block.data() + k, abi::i64(count), vector.data()});
    const double whole = kiln_internal::dots(vector, vector).yy;
    // Gram-Schmidt twice leaves it orthogonal to rounding.
    remove_from(queue, vector);
    remove_from(queue, vector);
    const double rest = kiln_internal::dots(vector, vector).yy;
    if (!(rest > whole * std::pow(64 * std::numeric_limits<T>::epsilon(), 2))) continue;
    kiln_internal::blend(queue, vector, vector, 1 / std::sqrt(rest), 0, vector);
    basis_.push_back(std::move(vector));
  }
}

template <class T>
void NullSpace<T>::remove_from(Queue& queue, View<T> x) {
  for (const DeviceVec<T>& vector : basis_) {
    kiln_internal::dots(queue, vector, x, dots_.at(0), dots_.at(1));
    kiln_internal::without_part(queue, x, vector, dots_.at(0), dots_.at(1), x);
  }
}

template class NullSpace<float>;
template class NullSpace<double>;

}  // namespace kiln::detail
