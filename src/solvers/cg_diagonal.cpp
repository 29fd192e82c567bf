// Conjugate gradients with a diagonal preconditioner D, in three launches. It keeps only z = D⁻¹ r,
// in the place of r.
#include "kiln_internal_patterns.hpp"
#include "solvers/method.hpp"

namespace kiln::detail {
namespace {

using P = skeleton::Progress;

template <class T>
class DiagonalCg final : public Method<T> {
  using Base = Method<T>;
  using Base::work, Base::preconditioning, Base::multiply, Base::add_up, Base::rho, Base::last_rho,
      Base::rr, Base::alpha, Base::first_dots;

 public:
  using Base::Base;

  void begin() override {
    // e = 0, p = z, and rho = r · z
    work.e.fill(work.queue, 0);
    preconditioning.apply(work.r, p_);
    kiln_internal::dots(work.queue, work.r, p_, rho, rr);
    add_up(&P::rho, 2);
    z_.copy_from(work.queue, p_);
  }

  void iterate() override {
    // q = A p
    multiply(p_, p_, q_, first_dots);
    // alpha = rho / (p · q), z -= alpha D⁻¹ q, and rho = r · z
    work.with_verdict([&](auto... verdict) {
      kiln_internal::cg_step(work.queue, q_, preconditioning.diagonal(), z_, first_dots.at(0), rho,
                             last_rho, alpha, verdict..., rho, rr, last_rho, alpha);
    });
    add_up(&P::rho, 2);
    // e += alpha p, and p = z + rho / last_rho p
    kiln_internal::cg_turn(work.queue, z_, work.e, p_, alpha, rho, last_rho);
  }

 private:
  View<T> z_ = work.r;
  DeviceVec<T> p_ = work.vector();
  DeviceVec<T> q_ = work.vector();
};

}  // namespace

template <class T>
std::unique_ptr<Method<T>> diagonal_cg_method(Workspace<T>& work,
                                              Preconditioning<T>& preconditioning) {
  return std::make_unique<DiagonalCg<T>>(work, preconditioning);
}

template std::unique_ptr<Method<float>> diagonal_cg_method(Workspace<float>&,
                                                           Preconditioning<float>&);
template std::unique_ptr<Method<double>> diagonal_cg_method(Workspace<double>&,
                                                            Preconditioning<double>&);

}  // namespace kiln::detail
