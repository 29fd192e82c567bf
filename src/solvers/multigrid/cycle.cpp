#include "solvers/multigrid/cycle.hpp"

#include "families/spmv/host/choice.hpp"
#include "kiln_internal_patterns.hpp"
#include "runtime/fail.hpp"
#include "runtime/functions.hpp"
#include "solvers/multigrid/tuning.hpp"

namespace kiln::detail::multigrid {

template <class S>
Level<S>::Level(const Argument& matrix, DeviceVec<S> smoother_weights)
    : a(matrix),
      entries(operand_of(matrix).entries),
      weights(std::move(smoother_weights)),
      b(DeviceVec<S>::uninitialized(weights.size(), weights.device())),
      x(DeviceVec<S>::uninitialized(weights.size(), weights.device())),
      spare(DeviceVec<S>::uninitialized(weights.size(), weights.device())) {}

template <class S>
void Cycle<S>::run(Queue& queue, std::size_t depth, View<const S> b, View<S> x) {
  static const Kernel& relaxed = own_kernel(text_of("relax_", type_of<S>, "_csr_balanced"));
  static const Kernel& residual = own_kernel(text_of("residual_", type_of<S>, "_csr_balanced"));
  Level<S>& level = levels[depth];
  if (!level.transfer && inverse) return inverse->multiply(queue, b, x);

  // Each step but the first moves the iterate to the other vector. Those are odd in number.
  View<S> now = level.spare;
  View<S> other = x;
  const auto relax = [&](double step) {  // x += step W (b - A x)
    detail::run(queue, relaxed, {level.a, now, b, level.weights, S(step), other});
    std::swap(now, other);
  };
  kiln_internal::relax_from_zero(queue, b, level.weights, S(smoother_steps.front()), now);
  std::for_each(smoother_steps.begin() + 1, smoother_steps.end(), relax);
  if (level.transfer) {
    Level<S>& coarse = levels[depth + 1];
    detail::run(queue, residual, {level.a, now, b, other});              // r = b - A x
    multiply_vector(&queue, level.transfer->r, other, coarse.b.view());  // b' = R r
    run(queue, depth + 1, coarse.b, coarse.x);                           // A' x' = b'
    add_product(&queue, level.transfer->p, coarse.x.view(), now);        // x += P x'
  }
  std::for_each(smoother_steps.rbegin(), smoother_steps.rend(), relax);
}

template struct Level<float>;
template struct Level<double>;
template struct Cycle<float>;
template struct Cycle<double>;

}  // namespace kiln::detail::multigrid
