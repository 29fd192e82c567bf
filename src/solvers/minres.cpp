// MINRES (Paige and Saunders 1975), for a symmetric matrix and a definite preconditioner M. It also
// carries the residual along, since its own estimate is in the norm of M. lanczos.hpp has the
// scalars.
#include "kiln_internal_patterns.hpp"
#include "runtime/step.hpp"
#include "solvers/lanczos.hpp"
#include "solvers/method.hpp"

namespace kiln::detail {
namespace {

using P = skeleton::Progress;

template <class T>
class Minres final : public Method<T> {
  using Base = Method<T>;
  using Base::work, Base::preconditioning, Base::multiply, Base::add_up, Base::rho, Base::last_rho,
      Base::rr, Base::first_dots, Base::second_dots;

 public:
  using Base::Base;

  void begin() override {
    // e = w = 0, v = r, and z = M v
    for (DeviceVec<T>* vector : {&work.e, &last_v_, &w_, &last_w_}) vector->fill(work.queue, 0);
    v_.copy_from(work.queue, work.r);
    precondition_into(z_, true);
  }

  void iterate() override {
    // q = A z, and delta = z · q / gamma²
    multiply(z_, z_, q_, first_dots);
    // v = (q - delta v) / gamma - gamma / last_gamma last_v
    kiln_internal::minres_lanczos(work.queue, q_, v_, last_v_, first_dots.at(0), last_rho,
                                  at(&L::of_q), at(&L::of_last_v));
    // The next z = M v, and the next gamma² = v · z
    precondition_into(q_, false);
    // w = a sum of z, w and last_w; e += step w; and r = sine² r + a multiple of v
    kiln_internal::minres_step(work.queue, q_, v_, z_, w_, last_w_, work.e, work.r, at(&L::of_z),
                               at(&L::of_w), at(&L::of_last_w), at(&L::step), at(&L::of_r),
                               at(&L::of_v), rr);
    add_up(&P::rr, 1);
    run_step(work.state(), 1, skeleton::EndIteration{work.progress, true});
  }

 private:
  using L = skeleton::Lanczos;

  L* lanczos() const { return static_cast<L*>(scalars_.data()); }
  ScalarView<double> at(double L::* member) const {
    return ScalarView<double>(&(lanczos()->*member), scalars_.device());
  }

  void precondition_into(View<T> z, bool begins) {
    preconditioning.apply(v_, z);
    kiln_internal::dots(work.queue, v_, z, rho, second_dots.at(0));
    add_up(&P::rho, 1);
    run_step(work.state(), 1, skeleton::AdvanceLanczos{work.progress, lanczos(), begins});
  }

  Buffer scalars_{1, sizeof(L), work.system->device()};
  DeviceVec<T> v_ = work.vector();
  DeviceVec<T> last_v_ = work.vector();
  DeviceVec<T> z_ = work.vector();
  DeviceVec<T> q_ = work.vector();
  DeviceVec<T> w_ = work.vector();
  DeviceVec<T> last_w_ = work.vector();
};

}  // namespace

template <class T>
std::unique_ptr<Method<T>> minres_method(Workspace<T>& work, Preconditioning<T>& preconditioning) {
  return std::make_unique<Minres<T>>(work, preconditioning);
}

template std::unique_ptr<Method<float>> minres_method(Workspace<float>&, Preconditioning<float>&);
template std::unique_ptr<Method<double>> minres_method(Workspace<double>&,
                                                       Preconditioning<double>&);

}  // namespace kiln::detail
