// Conjugate gradients after Chronopoulos and Gear, in two launches. It multiplies the residual,
// not the direction, so that all the sums of an iteration are ready at one moment. As in cg.cpp,
// a diagonal preconditioner leaves only the preconditioned residual, in the place of r.
#include "kiln_internal_patterns.hpp"
#include "solvers/method.hpp"

namespace kiln::detail {
namespace {

using P = skeleton::Progress;

template <class T>
class OneReductionCg final : public Method<T> {
  using Method<T>::work;
  using Method<T>::preconditioning;

 public:
  using Method<T>::Method;

  void begin() override {
    for (DeviceVec<T>* vector : {&work.e, &p_, &q_}) vector->fill(work.queue, 0);
    if (preconditioning.is_diagonal()) {
      precondition_into(w_);
      work.r.copy_from(work.queue, w_);
    }
    multiply();
  }

  void iterate() override {
    kiln_internal::cg_leap(work.queue, preconditioned(), w_, preconditioning.diagonal(), work.r, p_,
                           q_, work.e, dots().at(0), work[&P::rho], work[&P::rr],
                           work[&P::last_rho], work[&P::alpha], work[&P::goal], work[&P::done],
                           work[&P::most], work[&P::halt], work[&P::least_rr], work[&P::least_at],
                           work[&P::patience], work[&P::rho], work[&P::rr], work[&P::last_rho],
                           work[&P::alpha], work[&P::done], work[&P::halt], work[&P::goes],
                           work[&P::least_rr], work[&P::least_at]);
    multiply();
  }

 private:
  View<const T> preconditioned() const { return preconditioning.is_diagonal() ? work.r : u_; }
  View<double> dots() const { return work.sums(work.progress->first_dots, 2); }

  void precondition_into(View<T> u) {
    preconditioning.apply(work.r, u);
    kiln_internal::dots(work.queue, work.r, u, work[&P::rho], work[&P::rr]);
  }

  void multiply() {
    if (!preconditioning.is_diagonal()) precondition_into(u_);
    work.system->multiply_with_dots(work.queue, preconditioned(), preconditioned(), w_, dots());
    work.system->add_up(work.queue, work.sums(&work.progress->rho, 3));
  }

  DeviceVec<T> p_ = work.vector();
  DeviceVec<T> q_ = work.vector();
  DeviceVec<T> w_ = work.vector();
  DeviceVec<T> u_ = preconditioning.is_diagonal() ? DeviceVec<T>() : work.vector();
};

}  // namespace

template <class T>
std::unique_ptr<Method<T>> one_reduction_cg_method(Workspace<T>& work,
                                                   Preconditioning<T>& preconditioning) {
  return std::make_unique<OneReductionCg<T>>(work, preconditioning);
}

template std::unique_ptr<Method<float>> one_reduction_cg_method(Workspace<float>&,
                                                                Preconditioning<float>&);
template std::unique_ptr<Method<double>> one_reduction_cg_method(Workspace<double>&,
                                                                 Preconditioning<double>&);

}  // namespace kiln::detail
