// Conjugate gradients, in three launches. With a diagonal preconditioner only the preconditioned
// residual is kept, in the place of r.
#include "kiln_internal_patterns.hpp"
#include "solvers/method.hpp"

namespace kiln::detail {
namespace {

using P = skeleton::Progress;

template <class T>
class Cg final : public Method<T> {
  using Method<T>::work;
  using Method<T>::preconditioning;

 public:
  using Method<T>::Method;

  void begin() override {
    work.e.fill(work.queue, 0);
    preconditioning.apply(work.r, p_);
    find_rho(p_);
    if (preconditioning.is_diagonal()) work.r.copy_from(work.queue, p_);
  }

  void iterate() override {
    Queue& queue = work.queue;
    const View<double> dots = work.sums(work.progress->first_dots, 2);
    work.system->multiply_with_dots(queue, p_, p_, q_, dots);
    work.system->add_up(queue, dots);
    kiln_internal::cg_step(queue, q_, preconditioning.diagonal(), work.r, dots.at(0), work[&P::rho],
                           work[&P::rr], work[&P::last_rho], work[&P::alpha], work[&P::goal],
                           work[&P::done], work[&P::most], work[&P::halt], work[&P::least_rr],
                           work[&P::least_at], work[&P::patience], work[&P::rho], work[&P::rr],
                           work[&P::last_rho], work[&P::alpha], work[&P::done], work[&P::halt],
                           work[&P::goes], work[&P::least_rr], work[&P::least_at]);
    if (preconditioning.is_diagonal()) {
      work.system->add_up(queue, work.sums(&work.progress->rho, 2));
    } else {
      preconditioning.apply(work.r, q_);
      find_rho(q_);
    }
    kiln_internal::cg_turn(queue, preconditioning.is_diagonal() ? work.r : q_, work.e, p_,
                           work[&P::alpha], work[&P::rho], work[&P::last_rho]);
  }

 private:
  void find_rho(View<const T> preconditioned) {
    kiln_internal::dots(work.queue, work.r, preconditioned, work[&P::rho], work[&P::rr]);
    work.system->add_up(work.queue, work.sums(&work.progress->rho, 2));
  }

  DeviceVec<T> p_ = work.vector();
  DeviceVec<T> q_ = work.vector();
};

}  // namespace

template <class T>
std::unique_ptr<Method<T>> cg_method(Workspace<T>& work, Preconditioning<T>& preconditioning) {
  return std::make_unique<Cg<T>>(work, preconditioning);
}

template std::unique_ptr<Method<float>> cg_method(Workspace<float>&, Preconditioning<float>&);
template std::unique_ptr<Method<double>> cg_method(Workspace<double>&, Preconditioning<double>&);

}  // namespace kiln::detail
