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
/// Between two calls of `SolveHooks::check_in`.
constexpr std::int64_t rounds_unchecked = 256;
/// A loop on the device runs in legs that double from this many iterations. Between them the host
/// can give the method more memory.
constexpr std::int64_t first_leg = 64;
/// The probe of symmetry costs two products, which is little after so many iterations.
constexpr std::int64_t iterations_before_probe = 64;
static_assert(iterations_before_probe + 16 < skeleton::JudgeSymmetry::patience);

template <class T>
std::unique_ptr<Method<T>> method_for(SolveMethod method, Workspace<T>& work,
                                      Preconditioning<T>& preconditioning, bool one_reduction,
                                      int restart) {
  switch (method) {
    case SolveMethod::cg:
      return one_reduction                   ? one_reduction_cg_method(work, preconditioning)
             : preconditioning.is_diagonal() ? diagonal_cg_method(work, preconditioning)
                                             : cg_method(work, preconditioning);
    case SolveMethod::minres: return minres_method(work, preconditioning);
    case SolveMethod::bicgstab: return bicgstab_method(work, preconditioning);
    // Levels of float round too much for multigrid to count as one linear map.
    case SolveMethod::gmres:
      return gmres_method(work, preconditioning, restart, preconditioning.multigrid() != nullptr);
    case SolveMethod::fgmres: return gmres_method(work, preconditioning, restart, true);
  }
  __builtin_unreachable();
}

}  // namespace

template <class T>
Passes<T>::Passes(SolveMethod method, Workspace<T>& work, Preconditioning<T>& preconditioning,
                  const SolveOptions& options, skeleton::History history)
    : work_(work),
      preconditioning_(preconditioning),
      history_(history),
      cycle_(restarts(method) ? std::clamp<std::int64_t>(options.max_iterations, 1, options.restart)
                              : options.max_iterations),
      needs_symmetry_(needs_symmetry(method)),
      restarts_(restarts(method)),
      method_(method_for(method, work, preconditioning, options.one_reduction, int(cycle_))) {
  const MatrixOperand* matrix = work.system->matrix();
  if (method == SolveMethod::cg && !options.one_reduction && matrix != nullptr &&
      preconditioning.is_diagonal())
    resident_ = ResidentCg::plan(work.state(), *matrix);
}

template <class T>
void Passes<T>::run(std::int64_t first, bool may_give_up) {
  if (may_give_up && resident_ && !work_.report) {
    probe_once();
    skeleton::ResidentJob job{};
    job.r = work_.r.data();
    job.inverse = preconditioning_.inverse().data();
    job.e = work_.e.data();
    job.progress = work_.progress;
    job.history = history_;
    job.outlook = work_.outlook;
    if (resident_->launch(work_.state(), job)) return;
    resident_.reset();
  }
  method_->begin();
  const Operator<T>* general = preconditioning_.general();
  const bool on_device = work_.state().gpu() != nullptr && !work_.report &&
                         work_.system->is_recordable() &&
                         (general == nullptr || general->is_recordable());
  const std::int64_t revision =
      work_.system->revision() + (general != nullptr ? general->revision() : 0);
  if (std::exchange(revision_, revision) != revision) round_.reset();
  for (std::int64_t done = 0, before = first;;) {
    done += on_device ? leg_on_device(first, done) : leg_on_host(done);
    if (done > cycle_ && !work_.report) break;
    const skeleton::Progress now = read_back(work_.state(), work_.progress);
    if (work_.report && std::exchange(before, now.done) < now.done) work_.report(now.rr);
    if (!now.goes || abandons(now)) break;
    if (work_.hooks.check_in) work_.hooks.check_in();
    if (done >= iterations_before_probe) probe_once();
  }
  method_->end();
}

/// GMRES is looked at between its cycles.
template <class T>
bool Passes<T>::abandons(skeleton::Progress now) {
  if (restarts_ || !work_.outlook.is_due(now.done) ||
      !work_.outlook.is_poor(now.done, std::min(now.rr, now.least_rr) / now.goal))
    return false;
  now.halt = skeleton::abandoned;
  run_step(work_.state(), 1, skeleton::SetProgress{work_.progress, now});
  return true;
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
std::int64_t Passes<T>::leg_on_device(std::int64_t first, std::int64_t done) {
  const MatrixOperand* matrix = work_.system->matrix();
  const std::size_t wanted =
      matrix != nullptr && preconditioning_.is_cheap() ? round_for(matrix->entries) : 1;
  const std::size_t count = blocks_for(cycle_, blocks_for(cycle_, wanted));
  std::int64_t length = std::max(done, first_leg);
  if (work_.outlook.budget > 0 && !restarts_)
    length = std::clamp<std::int64_t>(work_.outlook.next_look - first - done, 1, length);
  auto rounds = std::int64_t(blocks_for(length, count));
  if (work_.hooks.check_in) rounds = std::min(rounds, rounds_unchecked);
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
  // Across ranks the host waits at each message anyway, so dear iterations are not run in vain.
  const bool batches = on_gpu && (work_.system->ranks().is_alone() || preconditioning_.is_cheap());
  const int leg = batches && !work_.hooks.is_stepwise && !work_.report ? host_batch : 1;
  method_->make_room(done + leg);
  for (int k = 0; k < leg; ++k) iterate();
  // Some methods find this out themselves only after their next product.
  if (leg == 1 && !restarts_)
    run_step(work_.state(), 1, skeleton::EndIteration{work_.progress, false});
  return leg;
}

template class Passes<float>;
template class Passes<double>;

}  // namespace kiln::detail
