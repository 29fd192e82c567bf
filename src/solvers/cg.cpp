// Conjugate gradients (Hestenes and Stiefel 1952), with any preconditioner M. An iteration starts
// with M, so that none is wasted on a residual that is small enough.
#include "kiln_internal_patterns.hpp"
#include "runtime/step.hpp"
#include "solvers/method.hpp"

namespace kiln::detail {
namespace {

using P = skeleton::Progress;

template <class T>
class Cg final : public Method<T> {
  using Base = Method<T>;
  using Base::work, Base::preconditioning, Base::multiply, Base::add_up, Base::rho, Base::last_rho,
      Base::rr, Base::alpha, Base::first_dots;

 public:
  using Base::Base;

  void begin() override {
    for (DeviceVec<T>* vector : {&work.e, &p_}) vector->fill(work.queue, 0);
  }

  void iterate() override {
    Queue& queue = work.queue;
    // z = M r, and rho = r · z
    const View<T> z = q_;
    preconditioning.apply(work.r, z);
    kiln_internal::dots(queue, work.r, z, rho, this->second_dots.at(0));
    add_up(&P::rho, 1);
    // p = z + rho / last_rho p
    kiln_internal::pcg_turn(queue, z, p_, rho, last_rho, p_);
    // q = A p
    multiply(p_, p_, q_, first_dots);
    // alpha = rho / (p · q), e += alpha p, and r -= alpha q
    kiln_internal::pcg_step(queue, p_, q_, work.e, work.r, first_dots.at(0), rho, last_rho, alpha,
                            work[&P::halt], work[&P::halt], rr, last_rho, alpha);
    add_up(&P::rr, 1);
    run_step(work.state(), 1, skeleton::EndIteration{work.progress, true});
  }

 private:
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
