// Tries one way after another until the true residual is small, both plain and scaled by rows.
//
// A method only sees the plain residual, in which large rows hide the small: those of a penalty can
// hide all others. So while the scaled one is too large, the method solves again for a correction,
// from what is left of the residual once the rows that are exact to rounding are taken out.
#include "solvers/choosing/choosing.hpp"

#include <cmath>

#include "kiln_internal_patterns.hpp"
#include "runtime/fail.hpp"
#include "solvers/norm.hpp"
#include "solvers/preconditioners/lu.hpp"
#include "solvers/solving.hpp"

namespace kiln::detail {
namespace {

/// The scaled residual may be so many times rtol.
constexpr double scaled_slack = 10;
constexpr int most_corrections = 8;
/// An unsymmetric matrix whose rows differ more in size is solved with its rows scaled.
constexpr double widest_unscaled_range = 1e6;

template <class T>
class Choosing {
 public:
  Choosing(std::unique_ptr<System<T>> system, View<const T> b, View<T> x,
           const SolveOptions& options, const SolveHooks& hooks)
      : matrix_(system->split_matrix()),
        b_(b),
        x_(x),
        options_(options),
        hooks_(hooks),
        system_(std::move(system)),
        survey_(*system_) {
    auto largest = kiln_internal::largest_sides(b, survey_.weights);
    fold_each<Fold::max>(ranks(), largest.plain, largest.scaled);
    constexpr double least = std::numeric_limits<double>::min();
    unit_ = 1 / std::max(largest.plain, least);
    scaled_unit_ = 1 / std::max(largest.scaled, least);
    is_b_zero_ = largest.plain == 0;
    if (is_b_zero_) x.fill(0);
    result_.choice = survey_.traits.described();
  }

  SolveResult run(const Wishes& wishes) && {
    const Traits& traits = survey_.traits;
    result_.status = SolveStatus::not_finite;
    if (traits.is_finite && is_b_zero_) result_.status = SolveStatus::converged;
    else if (traits.is_finite && unit_ > 0 && has_solution()) try_all(wishes);
    result_.converged = result_.status == SolveStatus::converged;
    if (!result_.converged) measure(x_);
    result_.message = message_of(result_.status);
    return std::move(result_);
  }

 private:
  Ranks& ranks() const { return system_->ranks(); }
  bool is_given(const Vectors& vectors) const { return on_any(ranks(), vectors.range.size > 0); }

  /// A symmetric matrix's products have no part in its null space. It also sets `tolerance_`.
  bool has_solution() {
    const Traits& traits = survey_.traits;
    DeviceVec<T> scaled = kiln_internal::blend(b_, b_, unit_, 0);
    const double whole = squared_norm<T>(ranks(), scaled);
    tolerance_ = std::max(options_.rtol, options_.atol * unit_ / std::sqrt(whole));
    if (!traits.is_symmetric) return true;
    if (!is_given(options_.nullspace)) {
      if (!traits.has_zero_sums) return true;
      constants_ = DeviceVec<T>(b_.size(), 1, b_.device());
      options_.nullspace = constants_;
    }
    DeviceVec<T> rest = scaled;
    NullSpace<T>(*system_, queue_, options_.nullspace).remove_from(queue_, rest);
    kiln_internal::blend(queue_, scaled, rest, 1, -1, rest);
    const double share = std::sqrt(squared_norm<T>(ranks(), rest) / whole);
    if (share <= tolerance_) return true;
    result_.status = SolveStatus::breakdown;
    result_.choice +=
        text_of("; but ", share, " of b lies in its null space, so there is no solution");
    return false;
  }

  void try_all(Wishes wishes) {
    wishes.has_modes = is_given(options_.near_nullspace);
    wishes.digits = -std::log10(std::max(tolerance_, 1e-16));
    const Traits& traits = survey_.traits;
    if (!traits.is_symmetric &&
        (traits.row_range > widest_unscaled_range || traits.has_both_signs)) {
      SplitCsr a = matrix_->entries();
      a.local.scale_rows(a.rows->extended(converted<double, T>(survey_.weights)));
      scaled_ = std::make_shared<SplitMatrix<T>>(SplitMatrix<T>::of(a));
      result_.choice += "; its rows were scaled";
    }
    for (const Attempt& attempt : attempts_for(traits, wishes)) {
      const std::int64_t before = result_.iterations;
      result_.choice +=
          text_of("; ", name_of(attempt.method), " with ", name_of(attempt.preconditioner));
      const std::unique_ptr<Solving<T>> solver = set_up(attempt);
      if (!solver) continue;
      result_.method = attempt.method;
      result_.preconditioner = attempt.preconditioner;
      result_.status = iterate(*solver, attempt);
      result_.choice += text_of(outcome(), " after ", result_.iterations - before, " iterations");
      // Where a complete factorisation gains no more, rounding has the last word.
      const bool is_final = attempt.preconditioner == Preconditioner::lu && ranks().is_alone() &&
                            result_.status == SolveStatus::stagnated;
      if (result_.status == SolveStatus::converged || is_final ||
          result_.iterations >= options_.max_iterations)
        return;
    }
  }

  const char* outcome() const {
    switch (result_.status) {
      case SolveStatus::converged: return " converged";
      case SolveStatus::max_iterations: return " was too slow";
      case SolveStatus::stagnated: return " stagnated";
      case SolveStatus::indefinite: return " needs a definite matrix, and stopped";
      default: return " broke down";
    }
  }

  /// Null if LU refuses the matrix.
  std::unique_ptr<Solving<T>> set_up(const Attempt& attempt) {
    SolveOptions options = options_;
    options.preconditioner = attempt.preconditioner;
    options.keep_last = false;
    try {
      return std::make_unique<Solving<T>>(attempt.method, system_of(scaled_ ? scaled_ : matrix_),
                                          options, OperatorArgument<T>());
    } catch (const LuRefusal& error) {
      result_.choice += text_of(" was left out: ", error.what());
      return nullptr;
    }
  }

  SolveStatus iterate(Solving<T>& solver, const Attempt& attempt) {
    const auto run_solver = [&](View<const T> b, View<T> x, double rtol, double size) {
      solver.aim_at(rtol, options_.max_iterations - result_.iterations, attempt.outlook);
      const SolveResult part = solver.solve(b, x, hooks_);
      result_.iterations += part.iterations;
      for (std::size_t k = result_.history.empty() ? 0 : 1; k < part.history.size(); ++k)
        result_.history.push_back(size * part.history[k]);
      return part.status;
    };
    if (!scaled_) {
      if (const SolveStatus status = run_solver(b_, x_, tolerance_, 1);
          status != SolveStatus::converged)
        return status;
    }
    DeviceVec<T> mendable = measure(x_);
    for (int corrections = 0; shortfall() > 1; ++corrections) {
      if (corrections == most_corrections) return SolveStatus::stagnated;
      if (scaled_) kiln_internal::times(queue_, mendable, survey_.weights, mendable);
      const double before = shortfall();
      const double finest =
          std::max(tolerance_, std::sqrt(double(std::numeric_limits<T>::epsilon())) / 4);
      DeviceVec<T> next(x_.size(), x_.device());
      const SolveStatus status = run_solver(
          mendable, next, std::min(std::max(1 / before, finest) / 2, 0.1), result_.residual);
      kiln_internal::blend(queue_, x_, next, 1, 1, next);
      mendable = measure(next);
      if (status == SolveStatus::converged || shortfall() < before) x_.copy_from(next);
      if (status != SolveStatus::converged && !(shortfall() <= 1)) return status;
    }
    return std::isnan(shortfall()) ? SolveStatus::not_finite : SolveStatus::converged;
  }

  /// The factor by which the worse of the two residuals that were last measured misses its goal.
  double shortfall() const {
    if (std::isnan(result_.residual + scaled_residual_)) return NAN;
    const double worse = std::max(result_.residual, scaled_residual_ / scaled_slack);
    return worse > 0 ? worse / tolerance_ : 0;
  }

  /// Sets both residuals, and gives what a correction could mend.
  DeviceVec<T> measure(View<const T> x) {
    auto product = DeviceVec<double>::uninitialized(x_.size(), x_.device());
    if constexpr (Same<T, double>) system_->apply(queue_, x, product);
    else system_->multiply_wide(queue_, x, product);
    auto found = kiln_internal::true_residual(product, b_, survey_.weights, unit_, scaled_unit_);
    fold_each<Fold::sum>(ranks(), found.rr, found.bb, found.scaled_rr, found.scaled_bb);
    result_.residual = std::sqrt(found.rr / found.bb);
    scaled_residual_ = std::sqrt(found.scaled_rr / found.scaled_bb);
    return std::move(found.mendable);
  }

  SharedMatrix<T> matrix_;
  View<const T> b_;
  View<T> x_;
  SolveOptions options_;
  const SolveHooks& hooks_;
  std::unique_ptr<System<T>> system_;
  Survey<T> survey_;
  Queue queue_{b_.device()};
  double unit_;         ///< 1 over the largest element of b,
  double scaled_unit_;  ///< and the same with the rows scaled.
  bool is_b_zero_;
  double tolerance_ = 0;
  double scaled_residual_ = 0;
  DeviceVec<T> constants_;
  SharedMatrix<T> scaled_;
  SolveResult result_;
};

}  // namespace

template <class T>
SolveResult solve_by_choice(SharedMatrix<T> matrix, View<const T> b, View<T> x,
                            const SolveOptions& options, const Wishes& wishes,
                            const SolveHooks& hooks) {
  std::unique_ptr<System<T>> system = system_of(std::move(matrix));
  check_options(SolveMethod::gmres, options);
  check_agreement(system->ranks(), View<T>(nullptr, 0, system->device()), SolveMethod::gmres,
                  options, false);
  check_vectors(system->size(), system->device(), b, x);
  if (system->split_matrix()->rows().total() == 0)
    return {.converged = true, .message = message_of(SolveStatus::converged)};
  return Choosing<T>(std::move(system), b, x, options, hooks).run(wishes);
}

template <class T>
SolveResult solve_or_throw(SharedMatrix<T> matrix, View<const T> b, View<T> x,
                           const SolveOptions& options, const SolveHooks& hooks) {
  Wishes wishes;
  if (options.preconditioner != Preconditioner::none)
    wishes.preconditioner = options.preconditioner;
  SolveResult result = solve_by_choice(std::move(matrix), b, x, options, wishes, hooks);
  if (!result.converged)
    fail("solve: no way converged, and the residual is ", result.residual, ": ", result.choice,
         "; in the end, ", result.message);
  return result;
}

}  // namespace kiln::detail

namespace kiln {

template <class T>
SolveResult solve(const SparseMatrix<T>& matrix, detail::Given<View<const T>> b,
                  detail::Given<View<T>> x, const SolveOptions& options) {
  return detail::solve_or_throw(detail::borrowed_alone<T>(matrix), b, x, options);
}

#define KILN_INSTANTIATE(T)                                                                     \
  template SolveResult detail::solve_by_choice(detail::SharedMatrix<T>, View<const T>, View<T>, \
                                               const SolveOptions&, const detail::Wishes&,      \
                                               const detail::SolveHooks&);                      \
  template SolveResult detail::solve_or_throw(detail::SharedMatrix<T>, View<const T>, View<T>,  \
                                              const SolveOptions&, const detail::SolveHooks&);  \
  template SolveResult solve(const SparseMatrix<T>&, View<const T>, View<T>, const SolveOptions&);
KILN_INSTANTIATE(float)
KILN_INSTANTIATE(double)
#undef KILN_INSTANTIATE

}  // namespace kiln
