// BiCGSTAB, preconditioned on the right, in five launches.
#include "kiln_internal_patterns.hpp"
#include "solvers/method.hpp"

namespace kiln::detail {
namespace {

using P = skeleton::Progress;

template <class T>
class Bicgstab final : public Method<T> {
  using Method<T>::work;
  using Method<T>::preconditioning;

 public:
  using Method<T>::Method;

  void begin() override {
    Queue& queue = work.queue;
    for (DeviceVec<T>* vector : {&work.e, &p_, &v_}) vector->fill(queue, 0);
    shadow_.copy_from(queue, work.r);
    work.sums(&work.progress->rho, 1).copy_from(queue, work[&P::rr].view());
    work.sums(&work.progress->last_rho, 3).fill(queue, 1);
  }

  void iterate() override {
    Queue& queue = work.queue;
    const View<const T> inverse = preconditioning.inverse();
    const View<double> first = work.sums(work.progress->first_dots, 2);
    const View<double> second = work.sums(work.progress->second_dots, 2);
    kiln_internal::bicgstab_turn(queue, work.r, v_, inverse, p_, work[&P::rho], work[&P::last_rho],
                                 work[&P::alpha], work[&P::omega], y_);
    multiply(p_, y_, shadow_, v_, first);
    kiln_internal::bicgstab_half(queue, v_, inverse, work.r, work[&P::rho], first.at(0), z_);
    multiply(work.r, z_, work.r, t_, second);
    kiln_internal::bicgstab_step(
        queue, y_, z_, t_, shadow_, work.e, work.r, first.at(0), second.at(0), second.at(1),
        work[&P::rho], work[&P::rr], work[&P::goal], work[&P::done], work[&P::most], work[&P::halt],
        work[&P::least_rr], work[&P::least_at], work[&P::patience], work[&P::rho], work[&P::rr],
        work[&P::last_rho], work[&P::alpha], work[&P::omega], work[&P::done], work[&P::halt],
        work[&P::goes], work[&P::least_rr], work[&P::least_at]);
    work.system->add_up(queue, work.sums(&work.progress->rho, 2));
  }

 private:
  /// The rows have already applied a diagonal preconditioner.
  void multiply(View<const T> x, View<T> preconditioned, View<const T> u, View<T> y,
                View<double> dots) {
    if (!preconditioning.is_diagonal()) preconditioning.apply(x, preconditioned);
    work.system->multiply_with_dots(work.queue, preconditioned, u, y, dots);
    work.system->add_up(work.queue, dots);
  }

  DeviceVec<T> shadow_ = work.vector();
  DeviceVec<T> p_ = work.vector();
  DeviceVec<T> y_ = work.vector();  ///< p, preconditioned.
  DeviceVec<T> v_ = work.vector();  ///< A y.
  DeviceVec<T> z_ = work.vector();  ///< The residual of the half step, preconditioned.
  DeviceVec<T> t_ = work.vector();  ///< A z.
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
