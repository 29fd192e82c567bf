// Chebyshev's iteration from zero, on the matrix divided by its dominant diagonal.
#pragma once

#include "kiln_internal_patterns.hpp"
#include "solvers/workspace.hpp"

namespace kiln::detail {

template <class T>
class Chebyshev final : public Operator<T> {
 public:
  Chebyshev(Workspace<T>& work, int degree)
      : Operator<T>(work.system->size(), work.system->device()), work_(work), degree_(degree) {}

  /// It counts `Progress::bad_divisors`.
  void update() override {
    work_.system->diagonal(work_.queue, step_);
    work_.system->dominant_diagonal(work_.queue, step_, product_);
    kiln_internal::reciprocals(work_.queue, product_, inverse_,
                               work_[&skeleton::Progress::bad_divisors]);
  }

  bool is_recordable() const override { return true; }

  void apply(Queue& queue, View<const T> r, View<T> z) override {
    constexpr double centre = (1 + least_eigenvalue) / 2;
    constexpr double radius = (1 - least_eigenvalue) / 2;
    kiln_internal::chebyshev_start(queue, r, inverse_, 1 / centre, step_, z);
    double ratio = radius / centre;
    for (int k = 0; k < degree_; ++k) {
      const double last = std::exchange(ratio, 1 / (2 * centre / radius - ratio));
      work_.system->apply(queue, z, product_);
      kiln_internal::chebyshev_step(queue, r, product_, inverse_, step_, z, ratio * last,
                                    2 * ratio / radius);
    }
  }

 private:
  /// The polynomial is least on [this, 1]. Below that it stays positive, and leaves the few
  /// eigenvalues there to the method.
  static constexpr double least_eigenvalue = 1.0 / 30;

  Workspace<T>& work_;
  int degree_;
  DeviceVec<T> inverse_ = work_.vector();
  DeviceVec<T> step_ = work_.vector();
  DeviceVec<T> product_ = work_.vector();
};

}  // namespace kiln::detail
