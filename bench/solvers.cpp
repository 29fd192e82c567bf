// The time of an iteration of CG, BiCGSTAB or GMRES(30), with Jacobi's preconditioner.
//
// kiln runs a whole solve, with its set-up and its tests. A peer then runs as many iterations, and
// nothing else.

#include <cmath>
#include <kiln/kiln.hpp>

#include "bench/matrices.hpp"
#include "bench/solutions.hpp"
#include "bench/text.hpp"
#include "harness/sparse_reference.hpp"

namespace kiln::bench {
namespace {

using Host = std::vector<double>;

class Solves {
 public:
  Solves(Session& session, const Input& input, const std::string& family)
      : session_(session),
        input_(input),
        family_(family),
        method_(named<SolveMethod>(family)),
        arrays_(input.csr, session.device()),
        matrix_(arrays_.view, sparse_options(session.settings)),
        b_(DeviceVec<double>::from_host(harness::ramp<double>(input.csr.rows), session.device())),
        x_(b_),
        inverse_(b_.size(), 1.0, session.device()) {
    options_.rtol = 1e-10;
    options_.keep_last = true;
    options_.restart = peers::solver_restart;
    options_.max_iterations = session.settings.on_gpu() ? 300 : 120;
    Host inverse = matrix_.diagonal().to_host();
    if (inverse.size() != b_.size() || std::ranges::count(inverse, 0.0) > 0) return;
    for (double& element : inverse) element = 1 / element;
    inverse_.copy_from_host(inverse);
    options_.preconditioner = Preconditioner::jacobi;
  }

  void run() {
    Solver<double> solver(method_, matrix_, options_);
    SolveResult result = solve(solver);
    if (result.iterations == 0 || result.status == SolveStatus::indefinite ||
        result.status == SolveStatus::not_finite || result.status == SolveStatus::unsymmetric)
      throw std::runtime_error(family_ + " cannot be timed on it: " + result.message);
    const auto iterations = int(result.iterations);
    const Check check{{}, [&] { return verify(result); }};
    Record record = session_.compare({.family = family_,
                                      .kernel = family_ + "_f64_" + matrix_.layout().variant,
                                      .type = "f64",
                                      .input = input_.name,
                                      .n = matrix_.rows(),
                                      .nnz = matrix_.nnz(),
                                      .flops = flops(),
                                      .read_us = input_.read_us},
                                     check, {"", [&] { result = solve(solver); }},
                                     rivals(iterations), iterations);
    record.mode = "graph";
    record.iterations = result.iterations;
    record.residual = result.residual;
    session_.add(record);
  }

 private:
  SolveResult solve(Solver<double>& solver) {
    x_.fill(0);
    return solver.solve(b_, x_);
  }

  double flops() const {
    const auto [n, entries] = std::pair(double(matrix_.rows()), double(matrix_.nnz()));
    if (method_ == SolveMethod::gmres) return 2 * entries + (2 * peers::solver_restart + 6) * n;
    return method_ == SolveMethod::cg ? 2 * entries + 12 * n : 4 * entries + 24 * n;
  }

  std::string verify(const SolveResult& result) const {
    const harness::SparseReference<double> reference(input_.csr, x_.to_host());
    const Host b = b_.to_host();
    Host blurred = b;
    for (std::size_t i = 0; i < b.size(); ++i) blurred[i] += reference.slack[i];
    const double residual = distance_of(reference.product, b).relative();
    if (std::abs(residual - result.residual) <=
        1e-6 * residual + distance_of(blurred, b).relative())
      return "";
    return formatted("the residual is {}, not {}", residual, result.residual);
  }

  /// Those whose first iterations agree with kiln's.
  peers::Peers rivals(int iterations) {
    SolveOptions few = options_;
    few.max_iterations = compared_iterations;
    Solver<double> short_solver(method_, matrix_, few);
    const auto compared = int(solve(short_solver).iterations);
    const Host expected = x_.to_host();
    Queue& queue = session_.queue();
    const peers::SolverProblem problem{method_, arrays_.problem(input_.csr, nullptr, nullptr),
                                       inverse_.data(), b_.data(), x_.data()};
    const bool on_gpu = session_.settings.on_gpu();
    peers::Peers all;
    for (const peers::SolverPeer& peer : session_.peers_from([&] {
           return on_gpu ? peers::gpu_solvers(queue, problem) : peers::cpu_solvers(problem);
         })) {
      session_.tolerate(peer.name + " is left out", [&] {
        peer.run(compared);
        if (const double off = distance_of(x_.to_host(), expected).relative(); !(off < 1e-6))
          throw std::runtime_error(formatted("its x differs from kiln's by {}", off));
        Work work = [=] { peer.run(iterations); };
        if (on_gpu)
          work = [peer, graph = std::make_shared<Graph>(queue.capture(work))] { graph->replay(); };
        all.push_back({.name = peer.name, .run = work, .has_result = false});
      });
    }
    return all;
  }

  Session& session_;
  const Input& input_;
  std::string family_;
  SolveMethod method_;
  DeviceCsr<double> arrays_;
  SparseMatrix<double> matrix_;
  DeviceVec<double> b_, x_, inverse_;
  SolveOptions options_;
};

}  // namespace

void bench_solver(Session& session, const std::string& family) {
  each_matrix(session, [&](const Input& input) {
    Solves solves(session, input, family);
    session.each_thread_count([&] { solves.run(); });
  });
}

}  // namespace kiln::bench
