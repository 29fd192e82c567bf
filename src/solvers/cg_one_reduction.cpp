// Conjugate gradients after Chronopoulos and Gear (1989), in two launches. It multiplies the
// residual, not the direction, so that all the sums of an iteration are ready at one moment. As in
// cg_diagonal.cpp, a diagonal preconditioner leaves only u, in the place of r.
#include "kiln_internal_patterns.hpp"
#include "solvers/method.hpp"

namespace kiln::detail {
namespace {

using P = skeleton::Progress;

template <class T>
class OneReductionCg final : public Method<T> {
  using Base = Method<T>;
  using Base::work, Base::preconditioning, Base::add_up, Base::rho, Base::last_rho, Base::rr,
      Base::alpha, Base::first_dots;

 public:
  using Base::Base;

  void begin() override {
    for (DeviceVec<T>* vector : {&work.e, &p_, &q_}) vector->fill(work.queue, 0);
    if (preconditioning.is_diagonal()) {
      precondition_into(w_);
      work.r.copy_from(work.queue, w_);
    }
    multiply_residual();
  }

  void iterate() override {
    // beta = rho / last_rho, and alpha = rho / (u · w - beta rho / last_alpha)
    // p = u + beta p, q = w + beta q, e += alpha p, and r -= alpha q
    work.with_verdict([&](auto... verdict) {
      kiln_internal::cg_one_reduction_step(work.queue, u(), w_, preconditioning.diagonal(), work.r,
                                           p_, q_, work.e, first_dots.at(0), rho, last_rho, alpha,
                                           verdict..., rho, rr, last_rho, alpha);
    });
    multiply_residual();
  }

 private:
  View<const T> u() const { return preconditioning.is_diagonal() ? work.r : u_; }

  /// u = M r, and rho = r · u
  void precondition_into(View<T> to) {
    preconditioning.apply(work.r, to);
    kiln_internal::dots(work.queue, work.r, to, rho, rr);
  }

  /// w = A u
  void multiply_residual() {
    if (!preconditioning.is_diagonal()) precondition_into(u_);
    work.system->multiply_with_dots(work.queue, u(), u(), w_, first_dots);
    add_up(&P::rho, 3);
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
