#include "solvers/passes.hpp"

#include <cmath>

#include "runtime/step.hpp"
#include "solvers/symmetry.hpp"

namespace kiln::detail {
namespace {

/// The iterations that the host puts on a GPU's queue before it asks whether more are needed.
constexpr int host_batch = 8;

/// Each round of a loop on the device costs some microseconds, and the last one wastes half of its
/// iterations. For a solve of a few hundred, the sum of both is least with about so many in a
/// round.
std::size_t round_for(std::size_t entries) {
  return std::clamp<std::size_t>(std::size_t(std::sqrt(1e9 / double(entries + 1))), 1, 16);
}
/// Between two calls of `Workspace::check_in`.
constexpr std::int64_t rounds_unchecked = 256;
/// A loop on the device runs in legs that double from this many iterations. Between them the host
/// can give the method more memory.
constexpr std::int64_t first_leg = 64;
/// The probe of symmetry costs two products, which is little after so many iterations.
constexpr std::int64_t iterations_before_probe = 64;
static_assert(iterations_before_probe + 16 < skeleton::JudgeSymmetry::patience);

/// A method finds this out itself, but only after the next product.
void halt_if_over(skeleton::Progress& progress) {
  if (!progress.goes || !(progress.rr <= progress.goal || progress.done >= progress.most)) return;
  if (progress.rr < progress.least_rr) {
    progress.least_rr = progress.rr;
    progress.least_at = progress.done;
  }
  progress.halt = skeleton::pass_over;
  progress.goes = false;
}

}  // namespace

template <class T>
Passes<T>::Passes(SolveMethod method, Workspace<T>& work, Preconditioning<T>& preconditioning,
                  const SolveOptions& options, skeleton::History history)
    : work_(work),
      preconditioning_(preconditioning),
      history_(history),
      cycle_(options.max_iterations),
      is_cg_(method == SolveMethod::cg) {
  if (method == SolveMethod::gmres) {
    cycle_ = std::clamp<std::int64_t>(cycle_, 1, options.restart);
    method_ = gmres_method(work, preconditioning, int(cycle_));
    return;
  }
  if (method == SolveMethod::bicgstab) {
    method_ = bicgstab_method(work, preconditioning);
    return;
  }
  if (options.one_reduction) {
    method_ = one_reduction_cg_method(work, preconditioning);
    return;
  }
  method_ = cg_method(work, preconditioning);
  const MatrixOperand* matrix = work.system->matrix();
  if (matrix != nullptr && preconditioning.is_diagonal())
    resident_ = ResidentCg::plan(work.state(), *matrix);
}

template <class T>
void Passes<T>::run(bool may_give_up) {
  if (may_give_up && resident_) {
    probe_once();
    skeleton::ResidentJob job{};
    job.r = work_.r.data();
    job.inverse = preconditioning_.inverse().data();
    job.e = work_.e.data();
    job.progress = work_.progress;
    job.history = history_;
    if (resident_->launch(work_.state(), job)) return;
    resident_.reset();
  }
  method_->begin();
  const bool can_record = work_.system->matrix() != nullptr && !preconditioning_.is_callers();
  const bool on_device = can_record && work_.state().gpu() != nullptr;
  for (std::int64_t done = 0;;) {
    done += on_device ? leg_on_device(done) : leg_on_host(done);
    if (done > cycle_ || !read_back(work_.state(), &work_.progress->goes)) break;
    if (work_.check_in) work_.check_in();
    if (done >= iterations_before_probe) probe_once();
  }
  method_->end();
}

template <class T>
void Passes<T>::probe_once() {
  if (std::exchange(owes_probe_, false)) probe_symmetry(work_);
}

template <class T>
void Passes<T>::iterate() {
  method_->iterate();
  if (history_.size > 0)
    run_step(work_.state(), 1, skeleton::RecordHistory{work_.progress, history_});
}

template <class T>
std::int64_t Passes<T>::leg_on_device(std::int64_t done) {
  const std::size_t wanted = round_for(work_.system->matrix()->entries);
  const std::size_t count = blocks_for(cycle_, blocks_for(cycle_, wanted));
  auto rounds = std::int64_t(blocks_for(std::max(done, first_leg), count));
  if (work_.check_in) rounds = std::min(rounds, rounds_unchecked);
  const std::int64_t leg = rounds * std::int64_t(count);
  if (method_->make_room(done + leg)) round_.reset();
  if (!round_) {
    round_ = work_.queue.capture([&] {
      for (std::size_t k = 0; k < count; ++k) iterate();
    });
  }
  round_->replay_while(work_[&skeleton::Progress::goes], rounds);
  return leg;
}

template <class T>
std::int64_t Passes<T>::leg_on_host(std::int64_t done) {
  const bool on_gpu = work_.state().gpu() != nullptr;
  const int leg = on_gpu ? host_batch : 1;
  method_->make_room(done + leg);
  for (int k = 0; k < leg; ++k) iterate();
  if (!on_gpu) halt_if_over(*work_.progress);
  return leg;
}

template class Passes<float>;
template class Passes<double>;

}  // namespace kiln::detail
