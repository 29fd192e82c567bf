#include "solvers/multigrid/cycle.hpp"

#include "kiln_internal_patterns.hpp"
#include "ranks/collectives.hpp"
#include "runtime/functions.hpp"
#include "solvers/multigrid/tuning.hpp"

namespace kiln::detail::multigrid {

template <class S>
Level<S>::Level(SharedMatrix<S> matrix, DeviceVec<S> smoother_weights)
    : a(std::move(matrix)),
      weights(std::move(smoother_weights)),
      b(DeviceVec<S>::uninitialized(weights.size(), weights.device())),
      x(DeviceVec<S>::uninitialized(weights.size(), weights.device())),
      spare(DeviceVec<S>::uninitialized(weights.size(), weights.device())) {}

template <class S>
MultigridLevel Level<S>::described() const {
  MultigridLevel level{std::size_t(a->rows().total()), a->total_entries(),
                       std::max(a->rows().holders(), 1)};
  const auto count = [&](const SplitMatrix<S>& matrix, std::size_t products) {
    if (matrix.halo() == nullptr) return;
    level.messages += products * matrix.halo()->messages();
    level.bytes += products * matrix.halo()->bytes();
  };
  count(*a, 2 * smoother_steps.size() - (transfer ? 0 : 1));
  if (transfer) {
    count(transfer->p, 1);
    count(transfer->r, 1);
  }
  fold_each<Fold::max>(a->ranks(), level.messages, level.bytes);
  return level;
}

template <class S>
void Cycle<S>::run(Queue& queue, std::size_t depth, View<const S> b, View<S> x) {
  static const Kernel& relaxed = own_kernel(text_of("relax_", type_of<S>, "_csr_balanced"));
  static const Kernel& residual = own_kernel(text_of("residual_", type_of<S>, "_csr_balanced"));
  Level<S>& level = levels[depth];
  if (!level.transfer && inverse) return inverse->multiply(queue, b, x);

  // Each step but the first moves the iterate to the other vector. Those are odd in number.
  const Argument& own = level.a->own().argument();
  View<S> now = level.spare;
  View<S> other = x;
  const auto relax = [&](double step) {  // x += step W (b - A x)
    const auto own_part = [&] {
      detail::run(queue, relaxed, {own, now, b, level.weights, S(step), other});
    };
    level.a->with_border(queue, now, other, own_part, S(-step), level.weights.data());
    std::swap(now, other);
  };
  kiln_internal::relax_from_zero(queue, b, level.weights, S(smoother_steps.front()), now);
  std::for_each(smoother_steps.begin() + 1, smoother_steps.end(), relax);
  if (level.transfer) {
    Level<S>& coarse = levels[depth + 1];
    const auto own_residual = [&] { detail::run(queue, residual, {own, now, b, other}); };
    level.a->with_border(queue, now, other, own_residual, -1);  // r = b - A x
    level.transfer->r.multiply(queue, other, coarse.b);         // b' = R r
    run(queue, depth + 1, coarse.b, coarse.x);                  // A' x' = b'
    level.transfer->p.add_product(queue, coarse.x, now);        // x += P x'
  }
  std::for_each(smoother_steps.rbegin(), smoother_steps.rend(), relax);
}

template struct Level<float>;
template struct Level<double>;
template struct Cycle<float>;
template struct Cycle<double>;

}  // namespace kiln::detail::multigrid
