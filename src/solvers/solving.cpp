#include "solvers/solving.hpp"

#include <cmath>

#include "kiln_internal_patterns.hpp"
#include "runtime/fail.hpp"
#include "runtime/step.hpp"

namespace kiln::detail {
namespace {

using skeleton::Halt;
using skeleton::Progress;

constexpr std::int64_t longest_history = 1 << 20;

double norm_of(const skeleton::Squares& squares) {
  const auto [small, medium, large] = squares.parts;
  if (std::isnan(medium)) return medium;
  return std::hypot(std::sqrt(small) * 0x1p-600, std::sqrt(medium), std::sqrt(large) * 0x1p600);
}

bool is_finite(const skeleton::Squares& squares) {
  return std::ranges::all_of(squares.parts, [](double part) { return std::isfinite(part); });
}

/// The norm of the residual that was last measured, or NaN if its x is not finite.
double residual_in(const Progress& progress) {
  return is_finite(progress.x) ? norm_of(progress.r) : NAN;
}

double scale_for(double norm) {
  return std::ldexp(1.0, std::clamp(-std::ilogb(norm), -1022, 1022));
}

template <class T>
SolveOptions checked(const System<T>& system, SolveMethod method, const SolveOptions& options,
                     bool has_own) {
  check_options(method, options);
  check_agreement(system.ranks(), View<T>(nullptr, 0, system.device()), method, options, has_own);
  if (has_own && options.preconditioner != Preconditioner::none)
    fail(
        "the solver has both a preconditioner of yours and SolveOptions::preconditioner; give one");
  return options;
}

}  // namespace

template <class T>
Solving<T>::Solving(SolveMethod method, std::unique_ptr<System<T>> system,
                    const SolveOptions& options, OperatorArgument<T> preconditioner)
    : method_(method),
      options_(checked(*system, method, options, static_cast<bool>(preconditioner))),
      work_(std::move(system)),
      preconditioning_(work_, method, options, std::move(preconditioner)),
      null_space_(*work_.system, work_.queue, options.nullspace),
      history_(options.history ? std::min(options.max_iterations, longest_history) + 1 : 0,
               work_.system->device()),
      passes_(method, work_, preconditioning_, options, {history_.data(), std::ssize(history_)}) {}

template <class T>
void Solving<T>::aim_at(double rtol, std::int64_t max_iterations,
                        const skeleton::Outlook& outlook) {
  options_.rtol = rtol;
  options_.atol = 0;
  options_.max_iterations = max_iterations;
  outlook_ = outlook;
}

template <class T>
void Solving<T>::sum_squares(View<const T> x, skeleton::Squares& to) {
  const View<double> parts = work_.sums(to.parts, 3);
  kiln_internal::squares(work_.queue, x, parts.at(0), parts.at(1), parts.at(2));
}

/// In f32 the rounding of the product would be as large as the residuals that are asked for.
template <class T>
void Solving<T>::form_residual(View<const T> b, View<const T> x) {
  if constexpr (Same<T, float>) {
    auto product = DeviceVec<double>::uninitialized(x.size(), work_.system->device());
    if (work_.system->multiply_wide(work_.queue, x, product))
      return kiln_internal::wide_residual(work_.queue, b, product, work_.r);
  }
  work_.system->apply(work_.queue, x, work_.r);
  kiln_internal::blend(work_.queue, b, work_.r, 1, -1, work_.r);
}

template <class T>
Progress Solving<T>::measure(View<const T> b, View<const T> x) {
  form_residual(b, x);
  sum_squares(x, work_.progress->x);
  sum_squares(work_.r, work_.progress->r);
  work_.system->add_up(work_.queue, work_.sums(work_.progress->x.parts, 6));
  return read_back(work_.state(), work_.progress);
}

/// The usual first guess is 0, whose residual takes no product. But a solve that would end there
/// takes one, to find a NaN in the matrix.
template <class T>
Progress Solving<T>::measure_start(View<const T> b, View<const T> x) {
  sum_squares(b, work_.progress->b);
  sum_squares(x, work_.progress->x);
  work_.r.copy_from(work_.queue, b);
  work_.system->add_up(work_.queue, work_.sums(work_.progress->b.parts, 10));
  Progress start = read_back(work_.state(), work_.progress);
  const double b_norm = norm_of(start.b);
  tolerance_ = b_norm > 0 ? std::max(options_.rtol, options_.atol / b_norm) : options_.rtol;
  const bool is_plain = b_norm == 0 || (norm_of(start.x) == 0 && tolerance_ < 1);
  start.r = is_plain ? start.b : measure(b, x).r;
  return start;
}

/// Leaves the corrected x in e. A recurrence goes on falling long after the true residual has
/// stopped, so a pass gains no more than the type's digits.
template <class T>
Progress Solving<T>::run_pass(View<const T> b, View<const T> x, const Task& task) {
  const double scale = scale_for(task.norm);
  const double finest = task.norm * std::numeric_limits<T>::epsilon() / 8;
  Progress start{};
  start.done = start.recorded = start.least_at = task.done;
  start.most = task.most;
  start.patience = patience_;
  start.goal = std::pow(scale * std::max(task.goal, finest), 2);
  start.rr = start.least_rr = std::pow(scale * task.norm, 2);
  start.goes = true;
  run_step(work_.state(), 1, skeleton::SetProgress{work_.progress, start});
  kiln_internal::blend(work_.queue, work_.r, work_.r, scale, 0, work_.r);
  if (needs_symmetry(method_)) null_space_.remove_from(work_.queue, work_.r);
  passes_.run(task.done, task.may_give_up);
  work_.report = nullptr;
  kiln_internal::blend(work_.queue, x, work_.e, 1, 1 / scale, work_.e);
  null_space_.remove_from(work_.queue, work_.e);
  const Progress end = measure(b, work_.e);
  patience_ = end.patience;
  return end;
}

/// Leaves about the best iterate of the pass in e, and gives the norm of its residual.
template <class T>
double Solving<T>::return_to_best(View<const T> b, View<const T> x, Task task,
                                  const Progress& end) {
  const auto replayed_to = [&](double goal) {
    task.goal = goal;
    task.most = end.least_at;
    form_residual(b, x);
    return residual_in(run_pass(b, x, task));
  };
  work_.outlook = {};
  double best = residual_in(end);
  const double least = std::sqrt(end.least_rr) / scale_for(task.norm);
  if ((best <= 2 * least && best < task.norm) || end.least_at == task.done) return best;
  // Of iterates that seem equally good the earliest is: rounding has pulled the later ones away.
  double goal = std::min(1.25 * least, std::sqrt(least * task.norm));
  if (end.least_at != end.done) best = replayed_to(goal);

  // On a singular matrix the estimate can rise and then fall for a second time, with an x so large
  // that half of the digits are lost. The true best then lies on the first way down.
  const double half_lost = task.norm * std::sqrt(std::numeric_limits<T>::epsilon());
  if (restarts(method_) || !(best > half_lost && best < task.norm)) return best;
  bool holds_best = true;
  for (const double step : {4.0, 1.5}) {
    for (bool gains = true; gains && best > step * least;) {
      const double earlier = replayed_to(best / step);
      gains = earlier < best / std::sqrt(step);
      holds_best = earlier <= best;
      if (holds_best) goal = std::exchange(best, earlier) / step;
    }
  }
  return holds_best ? best : replayed_to(goal);
}

template <class T>
bool Solving<T>::is_unsymmetric(View<const T> b, View<const T> x) {
  if (!needs_symmetry(method_)) return false;
  if (passes_.owes_probe()) form_residual(b, x);
  passes_.probe_once();
  return read_back(work_.state(), &work_.progress->patience) != skeleton::endless_patience;
}

template <class T>
void Solving<T>::extend_history(SolveResult& result, double factor) const {
  const std::size_t known = result.history.size();
  const std::size_t all = std::min<std::size_t>(result.iterations + 1, history_.size());
  if (all <= known) return;
  for (const double squared : history_.subview(known, all - known).to_host())
    result.history.push_back(std::sqrt(squared) * factor);
}

/// For the next pass, whose residual is scaled so.
template <class T>
void Solving<T>::report_iterations(View<const T> x, double scale, double b_norm) {
  if (!work_.hooks.after_iteration) return;
  work_.report = [this, x, scale, b_norm](double rr) {
    DeviceVec<T> iterate;
    if (!restarts(method_)) iterate = kiln_internal::blend(x, work_.e, 1, 1 / scale);
    work_.hooks.after_iteration(iterate.view(), std::sqrt(rr) / scale / b_norm);
  };
}

/// It goes on up to iteration `most` of the solve.
template <class T>
SolveStatus Solving<T>::improve(View<const T> b, View<T> x, double b_norm, std::int64_t most,
                                SolveResult& result) {
  // A cycle of GMRES may gain little. Any other pass tries for all that is left, and at least half.
  const bool cycles = restarts(method_);
  const double least_gain = cycles ? 1 - 1e-12 : 0.9;
  skeleton::Outlook outlook = outlook_;
  for (bool may_give_up = true; result.iterations < most;) {
    if (work_.hooks.check_in) work_.hooks.check_in();
    const double before = result.residual;
    if (cycles && outlook.is_due(result.iterations) &&
        outlook.is_poor(result.iterations, std::pow(before / tolerance_, 2)))
      break;
    const double goal = cycles ? tolerance_ : std::min(tolerance_, before / 2);
    const Task task{before * b_norm, goal * b_norm, may_give_up, result.iterations, most};
    work_.outlook = outlook;
    report_iterations(x, scale_for(task.norm), b_norm);
    const Progress end = run_pass(b, x, task);
    result.iterations = end.done;
    extend_history(result, 1 / scale_for(task.norm) / b_norm);
    const double last = residual_in(end) / b_norm;
    const bool has_run_out = end.done == most;
    const bool is_abandoned = end.halt == Halt::abandoned;
    const bool keeps_last =
        options_.keep_last && end.done == options_.max_iterations && std::isfinite(last);
    const double after = keeps_last || is_abandoned || last <= tolerance_
                             ? last
                             : return_to_best(b, x, task, end) / b_norm;
    const bool is_taken = after < before || keeps_last;
    if (is_taken) {
      x.copy_from(work_.queue, work_.e);
      result.residual = after;
    }
    if (after <= tolerance_) return SolveStatus::converged;
    if (is_abandoned) break;
    if (!std::isfinite(last) || end.halt == Halt::not_finite) return SolveStatus::not_finite;
    if (end.halt == Halt::indefinite) return SolveStatus::indefinite;
    if (end.done - end.least_at >= end.patience) return SolveStatus::unsymmetric;
    if (end.halt != Halt::running && !has_run_out && after > least_gain * before)
      return end.halt == Halt::breakdown ? SolveStatus::breakdown : SolveStatus::stagnated;
    if (end.halt != Halt::running) continue;
    if (end.done == task.done) passes_.never_give_up();
    if (!is_taken) form_residual(b, x);
    may_give_up = false;
  }
  return SolveStatus::max_iterations;
}

/// Multigrid's short cuts may cost iterations, but never the solution. If a coarsening for other
/// values takes twice as many as it did, or levels of float fail, they are built anew.
template <class T>
SolveStatus Solving<T>::improve_by_multigrid(Multigrid<T>& multigrid, View<const T> b, View<T> x,
                                             double b_norm, SolveResult& result) {
  for (;; form_residual(b, x)) {
    const double before = result.residual;
    const std::int64_t done = result.iterations;
    double allowed = double(options_.max_iterations - done);
    if (multigrid.is_stale() && fresh_gain_ > 0)
      allowed = std::min(allowed, 2 * std::log10(before / tolerance_) / fresh_gain_ + 2);
    const SolveStatus status = improve(b, x, b_norm, done + std::int64_t(allowed), result);
    if (status == SolveStatus::converged && !multigrid.is_stale())
      fresh_gain_ = std::log10(before / result.residual) / double(result.iterations - done);
    if (status == SolveStatus::converged || result.iterations == options_.max_iterations)
      return status;
    if (multigrid.is_stale()) multigrid.rebuild();
    else if (status == SolveStatus::max_iterations || status == SolveStatus::unsymmetric ||
             !multigrid.widen())
      return status;
  }
}

template <class T>
SolveResult Solving<T>::solve(View<const T> b, View<T> x, const SolveHooks& hooks) {
  work_.hooks = hooks;
  work_.report = nullptr;
  work_.system->update();
  check_vectors(work_.system->size(), work_.system->device(), b, x);
  // Work that names no queue comes after that of all queues, and so then does the solver's.
  QueueState& ordered = default_queue(work_.system->device());
  ordered.note(b, Use::read_by_host);
  ordered.note(x, Use::read_by_host);
  Progress blank{};
  blank.patience = patience_ = skeleton::endless_patience;
  run_step(ordered, 1, skeleton::SetProgress{work_.progress, blank});
  passes_.begin_solve();
  preconditioning_.prepare();
  DeviceVec<T> consistent;
  if (!null_space_.empty()) {
    null_space_.remove_from(work_.queue, x);
    if (needs_symmetry(method_)) {
      consistent = DeviceVec<T>(b);
      null_space_.remove_from(work_.queue, consistent);
      b = consistent;
    }
  }
  const Progress start = measure_start(b, x);
  const double b_norm = norm_of(start.b);

  SolveResult result{.method = method_, .preconditioner = options_.preconditioner};
  result.residual = residual_in(start) / b_norm;
  if (b_norm == 0) {
    x.fill(work_.queue, 0);
    result.residual = norm_of(measure(b, x).r);
  }
  if (options_.history) result.history = {result.residual};
  if (!std::isfinite(result.residual + b_norm)) result.status = SolveStatus::not_finite;
  else if (result.residual <= tolerance_) result.status = SolveStatus::converged;
  else if (start.bad_divisors > 0 && !preconditioning_.replace_zeros())
    result.status = SolveStatus::zero_diagonal;
  else if (Multigrid<T>* multigrid = preconditioning_.multigrid())
    result.status = improve_by_multigrid(*multigrid, b, x, b_norm, result);
  else result.status = improve(b, x, b_norm, options_.max_iterations, result);
  result.converged = result.status == SolveStatus::converged;
  // Whoever watches a solve has looked at the matrix before.
  if (!result.converged && result.iterations > 0 && outlook_.budget == 0 && is_unsymmetric(b, x))
    result.status = SolveStatus::unsymmetric;
  result.message = message_of(result.status);
  work_.queue.wait();
  return result;
}

template class Solving<float>;
template class Solving<double>;

}  // namespace kiln::detail
