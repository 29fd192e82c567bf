// BiCGSTAB (van der Vorst 1992), preconditioned on the right. Its rows apply a diagonal M as they
// go, and it then takes five launches.
#include "kiln_internal_patterns.hpp"
#include "runtime/step.hpp"
#include "solvers/method.hpp"

namespace kiln::detail {
namespace {

using P = skeleton::Progress;

template <class T>
class Bicgstab final : public Method<T> {
  using Base = Method<T>;
  using Base::work, Base::preconditioning, Base::multiply, Base::add_up, Base::rho, Base::last_rho,
      Base::rr, Base::alpha, Base::omega, Base::first_dots, Base::second_dots;

 public:
  using Base::Base;

  void begin() override {
    // e = p = v = 0, shadow = r, rho = r · r, and last_rho = alpha = omega = 1
    Queue& queue = work.queue;
    for (DeviceVec<T>* vector : {&work.e, &p_, &v_}) vector->fill(queue, 0);
    shadow_.copy_from(queue, work.r);
    rho.view().copy_from(queue, rr.view());
    work.sums(last_rho.data(), 3).fill(queue, 1);
  }

  void iterate() override {
    Queue& queue = work.queue;
    const View<const T> inverse = preconditioning.inverse();
    const bool is_general = !preconditioning.is_diagonal();
    // p = r + (rho / last_rho) (alpha / omega) (p - omega v), y = M p, and v = A y
    kiln_internal::bicgstab_turn(queue, work.r, v_, inverse, p_, rho, last_rho, alpha, omega, y_);
    if (is_general) preconditioning.apply(p_, y_);
    multiply(y_, shadow_, v_, first_dots);
    // alpha = rho / (shadow · v), r -= alpha v, z = M r, and t = A z
    kiln_internal::bicgstab_half(queue, v_, inverse, work.r, rho, first_dots.at(0), z_);
    if (is_general) preconditioning.apply(work.r, z_);
    multiply(z_, work.r, t_, second_dots);
    // omega = (r · t) / (t · t), e += alpha y + omega z, r -= omega t, and rho = shadow · r
    work.with_verdict([&](auto... verdict) {
      kiln_internal::bicgstab_step(queue, y_, z_, t_, shadow_, work.e, work.r, first_dots.at(0),
                                   second_dots.at(0), second_dots.at(1), rho, verdict..., rho, rr,
                                   last_rho, alpha, omega);
    });
    add_up(&P::rho, 2);
    // The next verdict would say the same, but only after two more uses of M.
    if (!preconditioning.is_cheap())
      run_step(work.state(), 1, skeleton::EndIteration{work.progress, false});
  }

 private:
  DeviceVec<T> shadow_ = work.vector();
  DeviceVec<T> p_ = work.vector();
  DeviceVec<T> y_ = work.vector();
  DeviceVec<T> v_ = work.vector();
  DeviceVec<T> z_ = work.vector();
  DeviceVec<T> t_ = work.vector();
};

}  // namespace

template <class T>
std::unique_ptr<Method<T>> bicgstab_method(Workspace<T>& work,
                                           Preconditioning<T>& preconditioning) {
  return std::make_unique<Bicgstab<T>>(work, preconditioning);
}

template std::unique_ptr<Method<float>> bicgstab_method(Workspace<float>&, Preconditioning<float>&);
template std::unique_ptr<Method<double>> bicgstab_method(Workspace<double>&,
                                                         Preconditioning<double>&);

}  // namespace kiln::detail
