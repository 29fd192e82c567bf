#include "solvers/choosing/attempts.hpp"

#include <algorithm>

namespace kiln::detail {
namespace {

using enum Preconditioner;
using enum SolveMethod;

/// A strong preconditioner that promises to take more iterations does not suit the matrix.
constexpr skeleton::Outlook while_it_gains{.budget = 1000, .next_look = 60};

/// The iterations of CG with Jacobi's preconditioner that a whole solve with multigrid is worth.
double worth_of_multigrid(const Traits& traits, const Wishes& wishes) {
  if (!traits.on_gpu) return wishes.has_modes ? 480 : 290;
  const auto rows = double(traits.rows);
  const auto entries = double(traits.entries);
  // Microseconds on an H200. A small matrix has all its iterations in one launch.
  const bool is_small = entries < 2e6 && rows < 25e4;
  const double iteration = is_small ? 5.5 + 2e-6 * entries : 15 + 1.6e-6 * entries + 2e-5 * rows;
  return (7000 + 1.1e-3 * entries) / iteration;
}

/// About the fewest iterations with Jacobi's preconditioner. Each couples only neighbours, and a
/// solve crosses the grid once for every two digits or so. Jumps in the coefficients, anisotropy
/// and systems of equations take more.
double least_by_jacobi(const Traits& traits, const Wishes& wishes) {
  constexpr double widest_even_range = 30;
  const bool is_uneven = traits.row_range > widest_even_range || traits.is_anisotropic;
  const double hardship = wishes.has_modes ? 2.2 : is_uneven ? 1.5 : 1;
  return 0.44 * wishes.digits * hardship * traits.depth;
}

/// Jacobi's preconditioner needs no set-up, and so comes first, for as long as it promises to win.
std::optional<Attempt> cheap_start(const Traits& traits, const Wishes& wishes) {
  const double worth = worth_of_multigrid(traits, wishes);
  // Most grids take at least a third more. A GPU's budget is less sure, and so it tries those too.
  const double likely = least_by_jacobi(traits, wishes) * (traits.on_gpu ? 1 : 4.0 / 3);
  if (likely > worth) return {};
  const SolveMethod method = traits.may_be_definite() ? cg
                             : traits.is_symmetric    ? minres
                                                      : bicgstab;
  const auto budget = std::int64_t(worth);
  // The residual of a system of equations stalls for long before it falls.
  return Attempt{
      method, jacobi, {.budget = budget, .next_look = budget / (wishes.has_modes ? 4 : 8)}};
}

std::vector<Attempt> stronger_attempts(const Traits& traits) {
  if (traits.may_be_definite()) {
    return {{cg, multigrid, while_it_gains},
            {minres, multigrid, while_it_gains},
            {gmres, lu, while_it_gains},
            {gmres, ilu, while_it_gains},
            {minres, jacobi}};
  }
  if (traits.is_symmetric) {
    return {{minres, multigrid, while_it_gains},
            {gmres, lu, while_it_gains},
            {gmres, ilu, while_it_gains},
            {minres, jacobi}};
  }
  // Multigrid suits diffusion and upwinded convection, whose rows are nearly dominant.
  constexpr double most_crowding = 2.5;
  const bool suits_multigrid = traits.zeros == 0 && traits.crowding <= most_crowding;
  return {{bicgstab, suits_multigrid ? multigrid : ilu, while_it_gains},
          {gmres, lu, while_it_gains},
          {gmres, suits_multigrid ? ilu : multigrid, while_it_gains},
          {gmres, suits_multigrid ? multigrid : ilu, while_it_gains},
          {bicgstab, jacobi}};
}

}  // namespace

std::vector<Attempt> attempts_for(const Traits& traits, const Wishes& wishes) {
  std::vector<Attempt> all = stronger_attempts(traits);
  if (const auto start = cheap_start(traits, wishes)) all.insert(all.begin(), *start);
  std::vector<Attempt> attempts;
  for (Attempt attempt : all) {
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
