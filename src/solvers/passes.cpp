#include "solvers/passes.hpp"

#include "runtime/step.hpp"

namespace kiln::detail {
namespace {

/// The iterations that the host puts on a GPU's queue before it asks whether more are needed.
constexpr int host_batch = 8;

/// A round of a loop on the device costs some microseconds, and so does each iteration of the last
/// round that comes after the halt. So a round has about this many entries of work, and at most so
/// many iterations.
constexpr std::size_t round_entries = 40'000'000;
constexpr std::size_t longest_round = 16;

}  // namespace

template <class T>
Passes<T>::Passes(SolveMethod method, Workspace<T>& work, Preconditioning<T>& preconditioning,
                  const SolveOptions& options, skeleton::History history)
    : work_(work),
      preconditioning_(preconditioning),
      history_(history),
      cycle_(options.max_iterations) {
  if (method == SolveMethod::gmres) {
    cycle_ = std::clamp<std::int64_t>(cycle_, 1, options.restart);
    method_ = gmres_method(work, preconditioning, int(cycle_));
    return;
  }
  method_ = (method == SolveMethod::cg ? cg_method<T> : bicgstab_method<T>)(work, preconditioning);
  const MatrixOperand* matrix = work.system->matrix();
  if (method == SolveMethod::cg && matrix != nullptr && preconditioning.is_diagonal())
    resident_ = ResidentCg::plan(work.state(), *matrix);
}

template <class T>
void Passes<T>::run(bool may_give_up) {
  if (may_give_up && resident_) {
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
  if (can_record && work_.state().gpu() != nullptr) loop_on_device();
  else loop_on_host();
  method_->end();
}

template <class T>
void Passes<T>::iterate() {
  method_->iterate();
  if (history_.size > 0)
    run_step(work_.state(), 1, skeleton::RecordHistory{work_.progress, history_});
}

template <class T>
void Passes<T>::loop_on_device() {
  if (!round_) {
    const std::size_t wanted = std::clamp<std::size_t>(
        round_entries / (work_.system->matrix()->entries + 1), 1, longest_round);
    const std::size_t count = blocks_for(cycle_, blocks_for(cycle_, wanted));
    round_ = work_.queue.capture([&] {
      for (std::size_t k = 0; k < count; ++k) iterate();
    });
  }
  round_->replay_while(work_[&skeleton::Progress::goes], std::numeric_limits<std::int64_t>::max());
}

template <class T>
void Passes<T>::loop_on_host() {
  const int batch = work_.state().gpu() != nullptr ? host_batch : 1;
  do {
    for (int k = 0; k < batch; ++k) iterate();
  } while (read_back(work_.state(), &work_.progress->goes));
}

template class Passes<float>;
template class Passes<double>;

}  // namespace kiln::detail
