#include "bench/solve.hpp"

#include <iostream>
#include <kiln/matrix_market.hpp>

#include "bench/matrices.hpp"
#include "bench/text.hpp"
#include "solvers/choosing/choosing.hpp"

namespace kiln::bench {
namespace {

/// With both of its choices made, it is that method alone.
SolveResult solve_as_asked(const SparseMatrix<double>& matrix, View<const double> b, View<double> x,
                           const SolveRequest& request) {
  detail::Wishes wishes;
  if (request.method != "auto") wishes.method = named<SolveMethod>(request.method);
  if (request.preconditioner != "auto")
    wishes.preconditioner = named<Preconditioner>(request.preconditioner);
  if (!wishes.method || !wishes.preconditioner)
    return detail::solve_by_choice(detail::borrowed_alone<double>(matrix), b, x, request.options,
                                   wishes);
  SolveOptions options = request.options;
  options.preconditioner = *wishes.preconditioner;
  return Solver<double>(*wishes.method, matrix, options).solve(b, x);
}

/// A few hundred points are enough for a chart.
std::string thinned(const std::vector<double>& history) {
  const std::size_t step = history.size() / 400 + 1;
  std::string text;
  for (std::size_t k = 0; k < history.size(); ++k) {
    if (k % step == 0 || k + 1 == history.size())
      text += formatted("{}{}={:.3g}", k > 0 ? ";" : "", k, history[k]);
  }
  return text;
}

}  // namespace

std::vector<double> solve_system(Session& session, const SolveRequest& request) {
  const Input input = load_matrix(session.settings.inputs[0]);
  const auto b = DeviceVec<double>::from_host(
      request.b_file.empty() ? std::vector(input.csr.rows, 1.0)
                             : read_matrix_market_vector<double>(request.b_file),
      session.device());
  const SparseMatrix<double> matrix(input.csr, sparse_options(session.settings), session.device());
  DeviceVec<double> x(matrix.cols(), session.device());

  if (!session.settings.threads.empty()) set_cpu_threads(session.settings.threads.back());
  SolveResult result;
  const double microseconds =
      microseconds_of([&] { result = solve_as_asked(matrix, b, x, request); });
  const std::string method = name_of(result.method);
  const std::string preconditioner = name_of(result.preconditioner);

  session.add({.family = "solve",
               .kernel = method + "_" + preconditioner,
               .type = "f64",
               .input = input.name,
               .n = matrix.rows(),
               .nnz = matrix.nnz(),
               .mode = "once",
               .read_us = input.read_us,
               .timing = {microseconds, microseconds},
               .iterations = result.iterations,
               .residual = result.residual,
               .history = thinned(result.history)});
  if (!result.choice.empty()) std::cout << result.choice << '\n';
  std::cout << formatted("{}, preconditioner {}: {} iterations, true residual {:.3g}, {:.3f} ms\n",
                         method, preconditioner, result.iterations, result.residual,
                         microseconds / 1e3);
  if (!result.converged)
    session.attempt("not converged", [&] { throw std::runtime_error(result.message); });
  return x.to_host();
}

}  // namespace kiln::bench
