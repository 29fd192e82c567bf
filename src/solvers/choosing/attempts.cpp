#include "solvers/choosing/attempts.hpp"

#include <algorithm>

namespace kiln::detail {
namespace {

using enum Preconditioner;
using enum SolveMethod;

/// A strong preconditioner that promises to take more iterations does not suit the matrix.
constexpr skeleton::Outlook while_it_gains{.budget = 1000, .next_look = 60};

/// The iterations of CG with Jacobi's preconditioner that a whole solve with multigrid is worth.
double worth_of_multigrid(const Traits& traits) {
  const auto rows = double(traits.rows);
  const auto entries = double(traits.entries);
  if (!traits.on_gpu) return 200 * (entries + 2 * rows) / (entries + 6 * rows) + 50;
  // Microseconds on an H200. A small matrix has all its iterations in one launch.
  const double iteration = entries < 2e6 ? 5 + 1e-6 * entries : 10 + 2e-6 * entries + 2e-5 * rows;
  return (3500 + 1.3e-3 * entries) / iteration;
}

/// Jacobi's preconditioner needs no set-up, and so comes first, for as long as it promises to win.
Attempt cheap_start(SolveMethod method, const Traits& traits) {
  const auto budget = std::int64_t(worth_of_multigrid(traits));
  return {method, jacobi, {.budget = budget, .next_look = std::max<std::int64_t>(budget / 40, 6)}};
}

/// Each of its iterations spreads news by one step, and a solve must cross the grid several times.
bool is_hopeless(const Attempt& attempt, const Traits& traits, const Wishes& wishes) {
  const double crossings = wishes.has_modes ? 8 : 2.5;
  return attempt.preconditioner == jacobi && attempt.outlook.budget > 0 &&
         crossings * traits.depth > double(attempt.outlook.budget);
}

std::vector<Attempt> all_attempts(const Traits& traits) {
  if (traits.may_be_definite()) {
    return {cheap_start(cg, traits),
            {cg, multigrid, while_it_gains},
            {minres, multigrid, while_it_gains},
            {gmres, lu, while_it_gains},
            {gmres, ilu, while_it_gains},
            {minres, jacobi}};
  }
  if (traits.is_symmetric) {
    return {cheap_start(minres, traits),
            {minres, multigrid, while_it_gains},
            {gmres, lu, while_it_gains},
            {gmres, ilu, while_it_gains},
            {minres, jacobi}};
  }
  // Multigrid suits diffusion and upwinded convection, whose rows are nearly dominant.
  constexpr double most_crowding = 2.5;
  const bool suits_multigrid = traits.zeros == 0 && traits.crowding <= most_crowding;
  return {cheap_start(bicgstab, traits),
          {bicgstab, suits_multigrid ? multigrid : ilu, while_it_gains},
          {gmres, lu, while_it_gains},
          {gmres, suits_multigrid ? ilu : multigrid, while_it_gains},
          {gmres, suits_multigrid ? multigrid : ilu, while_it_gains},
          {bicgstab, jacobi}};
}

}  // namespace

std::vector<Attempt> attempts_for(const Traits& traits, const Wishes& wishes) {
  std::vector<Attempt> attempts;
  for (Attempt attempt : all_attempts(traits)) {
    if (is_hopeless(attempt, traits, wishes)) continue;
    attempt.method = wishes.method.value_or(attempt.method);
    if (wishes.preconditioner) attempt = {attempt.method, *wishes.preconditioner};
    const bool is_new = std::ranges::none_of(attempts, [&](const Attempt& earlier) {
      return earlier.method == attempt.method && earlier.preconditioner == attempt.preconditioner &&
             (earlier.outlook.budget == 0 || attempt.outlook.budget > 0);
    });
    if (is_new) attempts.push_back(attempt);
  }
  return attempts;
}

}  // namespace kiln::detail
