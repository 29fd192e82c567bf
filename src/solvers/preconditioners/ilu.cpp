// ILU(0): L U equals the matrix wherever that has an entry.
#include <kiln/sort.hpp>

#include "kiln_internal_patterns.hpp"
#include "solvers/image.hpp"
#include "solvers/preconditioners/factors.hpp"
#include "solvers/preconditioners/sweeps.hpp"

namespace kiln {
namespace {

using namespace detail;
using abi::i64;
using abi::u32;
using skeleton::Triangle;

/// Waiting threads crowd the memory system, so few run at a time.
constexpr int sweep_blocks_per_sm = 2;

template <class T>
class IncompleteFactors final : public Factors<T> {
 public:
  IncompleteFactors(Entries a, const IluOptions& options)
      : options_(options),
        lu_(std::move(a)),
        diagonal_(DeviceVec<i64>::uninitialized(lu_.rows(), lu_.device())) {
    if (lu_.rows() == 0) return;
    find_diagonal();
    lacks_diagonal_ = kiln_internal::least_index(diagonal_) < 0;
    if (lacks_diagonal_) {
      lu_ = with_diagonal(lu_);
      find_diagonal();
    }
    if (lu_.device() != Device::cpu()) schedule();
    factor();
  }

  void apply(Queue& queue, View<const T> r, View<T> z) override {
    QueueState& on = queue_on(&queue, lu_.device(), "apply");
    on.note(lu_.values(), Use::read);
    on.note(r, Use::read);
    on.note(z, Use::write);
    const double* values = lu_.values().data();
    sweep(on, skeleton::Substitute<T>{triangle(false), values, r.data(), z.data()});
    sweep(on, skeleton::Substitute<T>{triangle(true), values, z.data(), z.data()});
  }

  std::unique_ptr<Factors<T>> refresh(SplitCsr a) override {
    if (lacks_diagonal_) a.local = with_diagonal(a.local);
    lu_.values().copy_from(a.local.values());
    factor();
    return nullptr;
  }

 private:
  static Entries with_diagonal(const Entries& a) {
    return a + 0 * grouping(a.rows(), 1, a.device());
  }

  void find_diagonal() {
    for_each_index(lu_.device(), lu_.rows(),
                   skeleton::FindDiagonal{rows_of(lu_), diagonal_.data()});
  }

  Triangle triangle(bool is_upper) const {
    return {rows_of(*lu_.pattern()), diagonal_.data(), i64(lu_.rows()), is_upper};
  }

  void schedule() {
    is_done_ = DeviceVec<u32>::uninitialized(lu_.rows() + 1, lu_.device());
    auto depths = DeviceVec<u32>::uninitialized(lu_.rows(), lu_.device());
    for (const bool is_upper : {false, true}) {
      sweep(default_queue(lu_.device()), skeleton::FindDepths{triangle(is_upper), depths.data()});
      orders_[is_upper] = argsort(depths);
    }
  }

  /// A definite matrix may still meet a pivot of the wrong sign. After Manteuffel, its diagonal is
  /// then strengthened, more at each try.
  void factor() {
    constexpr double first_shift = 1.0 / 128;
    constexpr double last_shift = 64;
    const DeviceVec<double> given(options_.is_definite ? lu_.values() : View<double>());
    for (double shift = 0;; shift = std::max(4 * shift, first_shift)) {
      DeviceScalar<u32> sign_has_changed(lu_.device());
      sweep(default_queue(lu_.device()), skeleton::FactorRow{triangle(false), lu_.values().data(),
                                                             1 + shift, sign_has_changed.data()});
      if (!options_.is_definite || shift >= last_shift || sign_has_changed.to_host() == 0) return;
      lu_.values().copy_from(given);
    }
  }

  template <class Step>
  void sweep(QueueState& queue, const Step& step) {
    if (queue.gpu() == nullptr) {
      return queue.on_cpu([step] {
        const Step own = step;
        for (i64 k = 0; k < own.a.rows; ++k) own(own.a.in_turn(k));
      });
    }
    constexpr int threads = skeleton::SweepSchedule::threads;
    static const Kernel kernel = solver_kernel(Step::name);
    set_bytes(queue, is_done_.data(), 0, is_done_.size() * sizeof(u32));
    launch(queue, kernel, {{blocks_for(lu_.rows(), threads), threads}, "", sweep_blocks_per_sm},
           step, skeleton::SweepSchedule{orders_[step.a.is_upper].data(), is_done_.data()});
  }

  IluOptions options_;
  Entries lu_;
  DeviceVec<i64> diagonal_;
  bool lacks_diagonal_ = false;
  DeviceVec<i64> orders_[2];  ///< On a GPU: the rows by depth, for L and for U.
  DeviceVec<u32> is_done_;
};

}  // namespace

template <class T>
Ilu<T>::Ilu(const Argument& matrix, const IluOptions& options)
    : MatrixPreconditioner<T>(borrowed_alone<T>(matrix)) {
  this->set_factors(
      std::make_unique<IncompleteFactors<T>>(this->matrix()->entries().local, options));
}

template class Ilu<float>;
template class Ilu<double>;

}  // namespace kiln
