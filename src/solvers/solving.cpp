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

double scale_for(double norm) {
  return std::ldexp(1.0, std::clamp(-std::ilogb(norm), -1022, 1022));
}

SolveOptions checked(SolveMethod method, const SolveOptions& options, bool has_function) {
  if (!(options.rtol >= 0)) fail("SolveOptions::rtol is ", options.rtol, "; give 0 or more");
  if (options.max_iterations < 0)
    fail("SolveOptions::max_iterations is ", options.max_iterations, "; give 0 or more");
  if (method == SolveMethod::gmres && (options.restart < 1 || options.restart > 1 << 14))
    fail("SolveOptions::restart is ", options.restart, "; give 1 to ", 1 << 14);
  if (options.preconditioner == Preconditioner::chebyshev && options.degree < 1)
    fail("SolveOptions::degree is ", options.degree, "; give 1 or more");
  if (has_function && options.preconditioner != Preconditioner::none)
    fail(
        "the solver has both a preconditioner of yours and SolveOptions::preconditioner; give one");
  return options;
}

const char* message_of(SolveStatus status) {
  switch (status) {
    case SolveStatus::converged: return "converged";
    case SolveStatus::max_iterations:
      return "the iterations ran out; raise max_iterations, or use a stronger preconditioner";
    case SolveStatus::stagnated:
      return "the residual stopped falling; rtol may be too small for this matrix and type, or "
             "GMRES "
             "may need a longer restart";
    case SolveStatus::breakdown:
      return "the method broke down; the matrix may be singular, or may need another method";
    case SolveStatus::indefinite:
      return "the matrix or the preconditioner is not definite, as CG needs; use GMRES or BiCGSTAB";
    case SolveStatus::not_finite:
      return "a NaN or an infinity was given, or arose; check the matrix, b and the first guess";
    case SolveStatus::zero_diagonal:
      return "the diagonal has a zero, by which the preconditioner would divide; use none, or your "
             "own";
  }
  __builtin_unreachable();
}

}  // namespace

template <class T>
Solving<T>::Solving(SolveMethod method, std::unique_ptr<System<T>> system,
                    const SolveOptions& options, LinearMap<T> preconditioner)
    : method_(method),
      options_(checked(method, options, static_cast<bool>(preconditioner))),
      work_(std::move(system)),
      preconditioning_(work_, options, std::move(preconditioner)),
      history_(options.history ? std::min(options.max_iterations, longest_history) + 1 : 0,
               work_.system->device),
      passes_(method, work_, preconditioning_, options, {history_.data(), std::ssize(history_)}) {}

template <class T>
void Solving<T>::check_vectors(View<const T> b, View<const T> x) const {
  const System<T>& system = *work_.system;
  for (const auto& [name, vector] : {std::pair("b", b), std::pair("x", x)}) {
    if (vector.size() != system.size)
      fail("solve: '", name, "' has ", vector.size(), " elements but the system has ", system.size,
           " rows");
    if (!vector.empty() && vector.device() != system.device)
      fail("solve: '", name, "' is on ", vector.device(), " but the system is on ", system.device,
           "; copy it there first");
    check_memory("solve", name, vector);
  }
  if (overlap(b, x)) fail("solve: 'x' overlaps 'b'; it must be separate");
}

template <class T>
void Solving<T>::sum_squares(View<const T> x, skeleton::Squares& to) {
  const View<double> parts = work_.sums(to.parts, 3);
  kiln_internal::squares(work_.queue, x, parts.at(0), parts.at(1), parts.at(2));
}

template <class T>
Progress Solving<T>::measure(View<const T> b, View<const T> x) {
  work_.system->multiply(work_.queue, x, work_.r);
  kiln_internal::blend(work_.queue, b, work_.r, 1, -1, work_.r);
  sum_squares(x, work_.progress->x);
  sum_squares(work_.r, work_.progress->r);
  work_.system->add_up(work_.queue, work_.sums(work_.progress->x.parts, 6));
  return read_back(work_.state(), work_.progress);
}

/// The usual first guess is 0, whose residual takes no product.
template <class T>
Progress Solving<T>::measure_start(View<const T> b, View<const T> x) {
  sum_squares(b, work_.progress->b);
  sum_squares(x, work_.progress->x);
  work_.r.copy_from(work_.queue, b);
  work_.system->add_up(work_.queue, work_.sums(work_.progress->b.parts, 10));
  Progress start = read_back(work_.state(), work_.progress);
  start.r = norm_of(start.x) == 0 ? start.b : measure(b, x).r;
  return start;
}

/// Leaves the corrected x in e. A recurrence goes on falling long after the true residual has
/// stopped, so a pass gains no more than the type's digits.
template <class T>
Progress Solving<T>::run_pass(View<const T> b, View<const T> x, double norm, double goal,
                              bool may_give_up, std::int64_t done) {
  const double scale = scale_for(norm);
  Progress start{};
  start.done = start.recorded = done;
  start.most = options_.max_iterations;
  start.goal = std::pow(scale * std::max(goal, norm * std::numeric_limits<T>::epsilon() / 8), 2);
  start.rr = std::pow(scale * norm, 2);
  start.goes = true;
  run_step(work_.state(), 1, skeleton::SetProgress{work_.progress, start});
  kiln_internal::blend(work_.queue, work_.r, work_.r, scale, 0, work_.r);
  passes_.run(may_give_up);
  kiln_internal::blend(work_.queue, x, work_.e, 1, 1 / scale, work_.e);
  return measure(b, work_.e);
}

template <class T>
void Solving<T>::extend_history(SolveResult& result, double factor) const {
  const std::size_t known = result.history.size();
  const std::size_t all = std::min<std::size_t>(result.iterations + 1, history_.size());
  if (all <= known) return;
  for (const double squared : history_.subview(known, all - known).to_host())
    result.history.push_back(std::sqrt(squared) * factor);
}

template <class T>
SolveStatus Solving<T>::improve(View<const T> b, View<T> x, double b_norm, SolveResult& result) {
  // A cycle of GMRES may gain little. Any other pass tries for all that is left, and at least half.
  const bool cycles = method_ == SolveMethod::gmres;
  const double least_gain = cycles ? 1 - 1e-12 : 0.9;
  for (bool may_give_up = true; result.iterations < options_.max_iterations;) {
    if (work_.check_in) work_.check_in();
    const double before = result.residual;
    const double goal = cycles ? options_.rtol : std::min(options_.rtol, before / 2);
    const Progress end =
        run_pass(b, x, before * b_norm, goal * b_norm, may_give_up, result.iterations);
    const bool has_moved = std::exchange(result.iterations, end.done) < end.done;
    extend_history(result, 1 / scale_for(before * b_norm) / b_norm);
    const double after = is_finite(end.x) ? norm_of(end.r) / b_norm : NAN;
    if (!std::isfinite(after)) return SolveStatus::not_finite;
    const bool is_cut_short = end.halt == Halt::running || end.done == options_.max_iterations;
    if (after < before || is_cut_short) {
      x.copy_from(work_.queue, work_.e);
      result.residual = after;
    }
    if (after <= options_.rtol) return SolveStatus::converged;
    if (end.halt == Halt::indefinite) return SolveStatus::indefinite;
    if (end.halt == Halt::not_finite) return SolveStatus::not_finite;
    if (!is_cut_short && after > least_gain * before)
      return end.halt == Halt::breakdown ? SolveStatus::breakdown : SolveStatus::stagnated;
    if (end.halt == Halt::running && !has_moved) passes_.never_give_up();
    may_give_up &= end.halt != Halt::running;
  }
  return SolveStatus::max_iterations;
}

template <class T>
SolveResult Solving<T>::solve(View<const T> b, View<T> x, const std::function<void()>& check_in) {
  work_.check_in = check_in;
  work_.system->check();
  check_vectors(b, x);
  // Work that names no queue comes after that of all queues, and so then does the solver's.
  QueueState& ordered = default_queue(work_.system->device);
  ordered.note(b, Use::read_by_host);
  ordered.note(x, Use::read_by_host);
  run_step(ordered, 1, skeleton::SetProgress{work_.progress, {}});
  preconditioning_.prepare();
  const Progress start = measure_start(b, x);
  const double b_norm = norm_of(start.b);

  SolveResult result;
  result.residual = b_norm == 0 ? 0 : is_finite(start.x) ? norm_of(start.r) / b_norm : NAN;
  if (options_.history) result.history = {result.residual};
  if (b_norm == 0) x.fill(work_.queue, 0);
  result.status = !std::isfinite(result.residual + b_norm) ? SolveStatus::not_finite
                  : result.residual <= options_.rtol       ? SolveStatus::converged
                  : start.bad_divisors > 0                 ? SolveStatus::zero_diagonal
                                                           : improve(b, x, b_norm, result);
  result.converged = result.status == SolveStatus::converged;
  result.message = message_of(result.status);
  work_.queue.wait();
  return result;
}

template class Solving<float>;
template class Solving<double>;

}  // namespace kiln::detail

namespace kiln {

template <class T>
Solver<T>::Solver(SolveMethod method, const SparseMatrix<T>& matrix, const SolveOptions& options,
                  LinearMap<T> preconditioner)
    : state_(new detail::Solving<T>(method, detail::system_of<T>(matrix), options,
                                    std::move(preconditioner))) {}

template <class T>
Solver<T>::Solver(SolveMethod method, LinearMap<T> multiply, std::size_t size, Device device,
                  const SolveOptions& options, LinearMap<T> preconditioner)
    : state_(new detail::Solving<T>(method, detail::system_of(std::move(multiply), size, device),
                                    options, std::move(preconditioner))) {}

template <class T>
Solver<T>::Solver(Solver&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}

template <class T>
Solver<T>& Solver<T>::operator=(Solver&& other) noexcept {
  std::swap(state_, other.state_);
  return *this;
}

template <class T>
Solver<T>::~Solver() {
  delete state_;
}

template <class T>
SolveResult Solver<T>::solve(View<const T> b, View<T> x) {
  return detail::alive(state_, "Solver").solve(b, x);
}

template class Solver<float>;
template class Solver<double>;

}  // namespace kiln
