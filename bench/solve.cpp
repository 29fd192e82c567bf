#include "bench/solve.hpp"

#include <fmt/format.h>

#include <iostream>
#include <kiln/matrix_market.hpp>

#include "bench/matrices.hpp"

namespace kiln::bench {
namespace {

bool is_symmetric(const CsrMatrix<double>& csr, const SparseMatrix<double>& matrix) {
  const CsrMatrix<double> flipped =
      matrix.transposed({.format = Format::csr, .products = 1}).to_host();
  return flipped.row_offsets == csr.row_offsets && flipped.columns == csr.columns &&
         flipped.values == csr.values;
}

/// A few hundred points are enough for a chart.
std::string thinned(const std::vector<double>& history) {
  const std::size_t step = history.size() / 400 + 1;
  std::string text;
  for (std::size_t k = 0; k < history.size(); ++k) {
    if (k % step == 0 || k + 1 == history.size())
      text += fmt::format("{}{}={:.3g}", k > 0 ? ";" : "", k, history[k]);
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

  const bool picks_method = request.method == "auto";
  const bool picks_preconditioner = request.preconditioner == "auto";
  std::string method = !picks_method                     ? request.method
                       : is_symmetric(input.csr, matrix) ? "cg"
                                                         : "gmres";
  std::string preconditioner = picks_preconditioner ? "jacobi" : request.preconditioner;
  SolveResult result;
  double microseconds = 0;
  const auto attempt = [&] {
    SolveOptions options = request.options;
    options.preconditioner = preconditioner == "none"     ? Preconditioner::none
                             : preconditioner == "jacobi" ? Preconditioner::jacobi
                                                          : Preconditioner::chebyshev;
    x.fill(0);
    microseconds = microseconds_of(
        [&] { result = Solver<double>(method_named(method), matrix, options).solve(b, x); });
  };
  if (!session.settings.threads.empty()) set_cpu_threads(session.settings.threads.back());
  attempt();
  if (picks_preconditioner && result.status == SolveStatus::zero_diagonal) {
    preconditioner = "none";
    attempt();
  }
  if (picks_method && result.status == SolveStatus::indefinite) {
    method = "gmres";
    attempt();
  }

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
  std::cout << fmt::format(
      "{}, preconditioner {}: {} iterations, true residual {:.3g}, {:.3f} ms\n", method,
      preconditioner, result.iterations, result.residual, microseconds / 1e3);
  if (!result.converged)
    session.attempt("not converged", [&] { throw std::runtime_error(result.message); });
  return x.to_host();
}

}  // namespace kiln::bench
