// GMRES (Saad and Schultz 1986), preconditioned on the right, in four launches. A pass is one
// cycle. The counts of its vectors live on the device, so every iteration is the same work: see
// arnoldi.hpp.
//
// Flexible GMRES (Saad 1993) also keeps each z = M v, so M may differ from one use to the next.
#include "families/blocks/host/plan.hpp"
#include "runtime/step.hpp"
#include "solvers/arnoldi.hpp"
#include "solvers/image.hpp"
#include "solvers/method.hpp"

namespace kiln::detail {
namespace {

using skeleton::Arnoldi;

template <class T>
class Gmres final : public Method<T> {
  using Method<T>::work;
  using Method<T>::preconditioning;

 public:
  Gmres(Workspace<T>& work, Preconditioning<T>& preconditioning, int restart, bool is_flexible)
      : Method<T>(work, preconditioning),
        is_flexible_(is_flexible),
        stride_(blocks_for(work.system->size(), 32) * 32),
        counts_(1, sizeof(skeleton::ArnoldiCounts), work.system->device()),
        arnoldi_{.progress = work.progress,
                 .counts = static_cast<skeleton::ArnoldiCounts*>(counts_.data()),
                 .numbers = nullptr,
                 .weights = nullptr,
                 .restart = restart,
                 .capacity = 0,
                 .wide = sizeof(T) == 8,
                 .stage = {}} {
    grow(std::min(restart, first_capacity));
    if (!preconditioning.is_diagonal()) newest_ = work.vector();
  }

  void begin() override {
    // v[0] = r / ‖r‖, and z = M v[0]
    step(Arnoldi::Stage::begin);
    extend_basis(work.r.data(), block_.data() + stride_);
  }

  void iterate() override {
    const View<T> w = block_.subview(0, work.system->size());
    if (is_flexible_) {
      run_step(work.state(), w.size(),
               skeleton::KeepDirection<T>{work.progress, arnoldi_.counts, work.e.data(),
                                          directions_.data(), abi::i64(stride_)});
    }
    // w = A z, and h[k] = v[k] · w
    work.system->apply(work.queue, work.e, w);
    skeleton::DotsJob job{};
    job.block = vectors(block_.data(), &arnoldi_.counts->to_dot);
    job.w = w.data();
    job.pairs = numbers_.data();
    launch_dots(work.state(), type_of<T>, job);
    work.system->add_up(work.queue, numbers_.subview(0, 2 * arnoldi_.room()));
    // The next v = (w - Σ h[k] v[k]) / its norm, and z = M v
    step(Arnoldi::Stage::extend);
    extend_basis(block_.data(), nullptr);
  }

  void end() override {
    // y minimises the residual; e = Σ y[k] z[k], or M Σ y[k] v[k]
    step(Arnoldi::Stage::end);
    if (is_flexible_)
      return launch_combination(work.state(), type_of<T>,
                                combination(directions_.data(), work.e.data()));
    launch_combination(work.state(), type_of<T>,
                       combination(block_.data() + stride_, work.r.data()));
    preconditioning.apply(work.r, work.e);
  }

  bool make_room(std::int64_t iterations) override {
    // Each iteration but a cycle's last writes the vector of the next.
    const std::int64_t needed = std::min<std::int64_t>(iterations + 1, arnoldi_.restart);
    if (needed <= arnoldi_.capacity) return false;
    const std::int64_t wanted = std::max<std::int64_t>(needed, 2L * arnoldi_.capacity);
    grow(int(std::min<std::int64_t>(wanted, arnoldi_.restart)));
    return true;
  }

 private:
  static constexpr int first_capacity = 32;

  /// Moves the cycle so far into memory for so many iterations.
  void grow(int capacity) {
    const Device device = work.system->device();
    Arnoldi grown = arnoldi_;
    grown.capacity = capacity;
    auto block = DeviceVec<T>::uninitialized(stride_ * grown.room(), device);
    DeviceVec<T> weights(grown.room(), device);
    DeviceVec<double> numbers(grown.number_count(), device);
    block.subview(0, block_.size()).copy_from(work.queue, block_);
    const std::size_t room = arnoldi_.room();
    for (std::size_t line = 0; line * room < numbers_.size(); ++line) {
      // The Hessenberg matrix starts after the last line of the Gram matrix.
      const std::size_t to = line < Arnoldi::arrays + room ? line : line - room + grown.room();
      numbers.subview(to * grown.room(), room)
          .copy_from(work.queue, numbers_.subview(line * room, room));
    }
    block_ = std::move(block);
    if (is_flexible_) {
      auto directions = DeviceVec<T>::uninitialized(stride_ * grown.room(), device);
      directions.subview(0, directions_.size()).copy_from(work.queue, directions_);
      directions_ = std::move(directions);
    }
    weights_ = std::move(weights);
    numbers_ = std::move(numbers);
    arnoldi_ = grown;
    arnoldi_.numbers = numbers_.data();
    arnoldi_.weights = weights_.data();
  }

  skeleton::VectorBlock vectors(const T* first, const abi::i32* live) const {
    return {first, abi::i64(work.system->size()), abi::i64(stride_), live, int(arnoldi_.room())};
  }

  skeleton::CombinationJob combination(const T* first, T* out) const {
    skeleton::CombinationJob job{};
    job.block = vectors(first, &arnoldi_.counts->to_combine);
    job.h = weights_.data();
    job.alpha = 1;
    job.out = out;
    return job;
  }

  /// Until the cycle ends, e holds the newest vector of the basis, preconditioned.
  void extend_basis(const T* first, T* out) {
    skeleton::CombinationJob job = combination(first, out);
    job.copy = preconditioning.is_diagonal() ? work.e.data() : newest_.data();
    job.factors = preconditioning.is_jacobi() ? preconditioning.inverse().data() : nullptr;
    launch_combination(work.state(), type_of<T>, job);
    if (!preconditioning.is_diagonal()) preconditioning.apply(newest_, work.e);
  }

  void step(Arnoldi::Stage stage) {
    Arnoldi arnoldi = arnoldi_;
    arnoldi.stage = stage;
    if (work.state().gpu() != nullptr) {
      static const Kernel kernel = solver_kernel("arnoldi");
      return launch(work.state(), kernel, {{1, Arnoldi::threads}}, arnoldi);
    }
    arnoldi([](int count, auto f) {
      for (int k = 0; k < count; ++k) f(k);
    });
  }

  bool is_flexible_;
  std::size_t stride_;
  DeviceVec<T> block_;
  DeviceVec<T> directions_;  ///< Each z, if it is flexible.
  DeviceVec<T> weights_;
  Buffer counts_;
  Arnoldi arnoldi_;
  DeviceVec<double> numbers_;
  DeviceVec<T> newest_;  ///< Of the basis, for a preconditioner that is a call of its own.
};

}  // namespace

template <class T>
std::unique_ptr<Method<T>> gmres_method(Workspace<T>& work, Preconditioning<T>& preconditioning,
                                        int restart, bool is_flexible) {
  return std::make_unique<Gmres<T>>(work, preconditioning, restart, is_flexible);
}

template std::unique_ptr<Method<float>> gmres_method(Workspace<float>&, Preconditioning<float>&,
                                                     int, bool);
template std::unique_ptr<Method<double>> gmres_method(Workspace<double>&, Preconditioning<double>&,
                                                      int, bool);

}  // namespace kiln::detail
