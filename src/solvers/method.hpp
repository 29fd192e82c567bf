// A Krylov method, as the work that it puts on a queue. It never looks at a result.
#pragma once

#include "solvers/preconditioning.hpp"

namespace kiln::detail {

/// One pass solves A e = r from e = 0, until `Progress::halt` is set.
template <class T>
class Method {
 public:
  Method(Workspace<T>& work, Preconditioning<T>& preconditioning)
      : work(work), preconditioning(preconditioning) {}
  virtual ~Method() = default;

  /// `Progress::rr` is set, and the method's own scalars are zero.
  virtual void begin() = 0;
  /// Once the pass has halted, this changes nothing that counts.
  virtual void iterate() = 0;
  virtual void end() {}
  /// Readies it for so many iterations of this pass. True if its memory has moved.
  virtual bool make_room(std::int64_t /*iterations*/) { return false; }

 protected:
  using P = skeleton::Progress;

  /// y = A x, with u · y and y · y over all processes.
  void multiply(View<const T> x, View<const T> u, View<T> y, View<double> dots) {
    work.system->multiply_with_dots(work.queue, x, u, y, dots);
    work.system->add_up(work.queue, dots);
  }
  /// Sums these neighbours in `Progress` over all processes.
  void add_up(double P::* first, std::size_t count) {
    work.system->add_up(work.queue, work.sums(work[first].data(), count));
  }

  Workspace<T>& work;
  Preconditioning<T>& preconditioning;

  // The scalars of the recurrences, on the device.
  ScalarView<double> rho = work[&P::rho];
  ScalarView<double> last_rho = work[&P::last_rho];
  ScalarView<double> rr = work[&P::rr];
  ScalarView<double> alpha = work[&P::alpha];
  ScalarView<double> omega = work[&P::omega];
  View<double> first_dots = work.sums(work.progress->first_dots, 2);
  View<double> second_dots = work.sums(work.progress->second_dots, 2);
};

inline bool needs_symmetry(SolveMethod method) {
  return method == SolveMethod::cg || method == SolveMethod::minres;
}
/// Whether each pass is one cycle of GMRES.
inline bool restarts(SolveMethod method) {
  return method == SolveMethod::gmres || method == SolveMethod::fgmres;
}

template <class T>
std::unique_ptr<Method<T>> cg_method(Workspace<T>& work, Preconditioning<T>& preconditioning);
template <class T>
std::unique_ptr<Method<T>> diagonal_cg_method(Workspace<T>& work,
                                              Preconditioning<T>& preconditioning);
template <class T>
std::unique_ptr<Method<T>> one_reduction_cg_method(Workspace<T>& work,
                                                   Preconditioning<T>& preconditioning);
template <class T>
std::unique_ptr<Method<T>> minres_method(Workspace<T>& work, Preconditioning<T>& preconditioning);
template <class T>
std::unique_ptr<Method<T>> bicgstab_method(Workspace<T>& work, Preconditioning<T>& preconditioning);
template <class T>
std::unique_ptr<Method<T>> gmres_method(Workspace<T>& work, Preconditioning<T>& preconditioning,
                                        int restart, bool is_flexible);

}  // namespace kiln::detail
