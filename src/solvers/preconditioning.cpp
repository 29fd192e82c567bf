#include "solvers/preconditioning.hpp"

#include "kiln_internal_patterns.hpp"
#include "solvers/method.hpp"
#include "solvers/preconditioners/chebyshev.hpp"
#include "solvers/preconditioners/lu.hpp"

namespace kiln::detail {
namespace {

template <class T>
std::shared_ptr<Operator<T>> built_in(Workspace<T>& work, SolveMethod method,
                                      const SolveOptions& options) {
  const System<T>& system = *work.system;
  const auto own_block = [&] { return system.split_matrix()->own().argument(); };
  switch (options.preconditioner) {
    case Preconditioner::none:
    case Preconditioner::jacobi: return nullptr;
    case Preconditioner::chebyshev: return std::make_shared<Chebyshev<T>>(work, options.degree);
    case Preconditioner::multigrid:
      return std::make_shared<Multigrid<T>>(
          system.split_matrix(), MultigridOptions{.near_nullspace = options.near_nullspace,
                                                  .block_size = options.block_size});
    case Preconditioner::ilu:
      return std::make_shared<Ilu<T>>(own_block(), IluOptions{needs_symmetry(method)});
    case Preconditioner::block_jacobi:
      return std::make_shared<BlockJacobi<T>>(own_block(), options.block_size);
    case Preconditioner::lu: return lu_of_own_block(*system.split_matrix());
  }
  __builtin_unreachable();
}

}  // namespace

template <class T>
Preconditioning<T>::Preconditioning(Workspace<T>& work, SolveMethod method,
                                    const SolveOptions& options, OperatorArgument<T> own)
    : work_(work),
      kind_(options.preconditioner),
      is_positive_(method == SolveMethod::minres),
      general_(own ? operator_of(std::move(own), work.system->size(), work.system->device())
                   : built_in(work, method, options)) {
  if (is_diagonal() || method == SolveMethod::bicgstab || options.one_reduction)
    diagonal_ = DeviceVec<T>(work.system->size(), T{1}, work.system->device());
  if (is_jacobi()) inverse_ = work.vector();
}

template <class T>
void Preconditioning<T>::prepare() {
  if (general_) general_->update();
  if (!is_jacobi()) return;
  work_.system->diagonal(work_.queue, diagonal_);
  invert_diagonal();
}

template <class T>
bool Preconditioning<T>::replace_zeros() {
  if (!is_jacobi()) return false;
  work_.system->schur_diagonal(work_.queue, diagonal_, inverse_);
  kiln_internal::replace_zeros(work_.queue, diagonal_, inverse_, diagonal_);
  invert_diagonal();
  return true;
}

template <class T>
void Preconditioning<T>::invert_diagonal() {
  if (is_positive_) kiln_internal::magnitudes(work_.queue, diagonal_, diagonal_);
  kiln_internal::reciprocals(work_.queue, diagonal_, inverse_,
                             work_[&skeleton::Progress::bad_divisors]);
}

template <class T>
void Preconditioning<T>::apply(View<const T> r, View<T> z) {
  if (general_) general_->apply(work_.queue, r, z);
  else kiln_internal::times(work_.queue, r, inverse(), z);
}

template class Preconditioning<float>;
template class Preconditioning<double>;

}  // namespace kiln::detail
