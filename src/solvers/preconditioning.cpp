#include "solvers/preconditioning.hpp"

#include "kiln_internal_patterns.hpp"

namespace kiln::detail {
namespace {

/// Chebyshev's polynomial is least on [this, 1]. Below that it stays positive, and leaves the few
/// eigenvalues there to the method.
constexpr double least_eigenvalue = 1.0 / 30;

}  // namespace

template <class T>
Preconditioning<T>::Preconditioning(Workspace<T>& work, const SolveOptions& options,
                                    LinearMap<T> own)
    : work_(work),
      kind_(options.preconditioner),
      degree_(options.degree),
      own_(std::move(own)),
      diagonal_(work.system->size, T{1}, work.system->device) {
  if (kind_ != Preconditioner::none) inverse_ = work.vector();
  if (kind_ != Preconditioner::chebyshev) return;
  step_ = work.vector();
  product_ = work.vector();
}

template <class T>
void Preconditioning<T>::prepare() {
  if (kind_ == Preconditioner::none) return;
  Queue& queue = work_.queue;
  work_.system->diagonal(queue, is_jacobi() ? diagonal_ : step_);
  if (!is_jacobi()) work_.system->dominant_diagonal(queue, step_, product_);
  kiln_internal::reciprocals(queue, is_jacobi() ? diagonal_ : product_, inverse_,
                             work_[&skeleton::Progress::bad_divisors]);
}

template <class T>
void Preconditioning<T>::apply(View<const T> r, View<T> z) {
  if (own_) own_(work_.queue, r, z);
  else if (is_diagonal()) kiln_internal::times(work_.queue, r, inverse(), z);
  else apply_chebyshev(r, z);
}

template <class T>
void Preconditioning<T>::apply_chebyshev(View<const T> r, View<T> z) {
  constexpr double centre = (1 + least_eigenvalue) / 2;
  constexpr double radius = (1 - least_eigenvalue) / 2;
  Queue& queue = work_.queue;
  kiln_internal::chebyshev_start(queue, r, inverse_, 1 / centre, step_, z);
  double ratio = radius / centre;
  for (int k = 0; k < degree_; ++k) {
    const double last = std::exchange(ratio, 1 / (2 * centre / radius - ratio));
    work_.system->multiply(queue, z, product_);
    kiln_internal::chebyshev_step(queue, r, product_, inverse_, step_, z, ratio * last,
                                  2 * ratio / radius);
  }
}

template class Preconditioning<float>;
template class Preconditioning<double>;

}  // namespace kiln::detail
