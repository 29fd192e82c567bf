#include "bench/mpi/case.hpp"

#include <omp.h>
#include <iostream>

#include <cmath>
#include <filesystem>
#include <kiln/kiln.hpp>
#include <map>
#include <thread>

#include "bench/solutions.hpp"
#include "bench/synthetic.hpp"
#include "bench/text.hpp"
#include "harness/sparse_reference.hpp"

namespace kiln::bench {
namespace {

using Host = std::vector<double>;
using Matrix = mpi::SparseMatrix<double>;

int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}
int world_size() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

SolveOptions cg_options(int iterations, double rtol = 0) {
  return {.rtol = rtol,
          .max_iterations = iterations,
          .preconditioner = Preconditioner::jacobi,
          .keep_last = true};
}

/// For a matrix across ranks or a whole one, each with its own kind of solver.
template <class Solver, class AnyMatrix>
Contender contender(std::string name, const std::shared_ptr<AnyMatrix>& matrix, const Host& x,
                    std::size_t rows, bool one_reduction = false) {
  struct State {
    Queue queue;
    DeviceVec<double> in, out;
    std::map<int, Solver> solvers{};
  };
  const Device device = matrix->device();
  const auto state = std::make_shared<State>(State{
      Queue(device), DeviceVec<double>::from_host(x, device), DeviceVec<double>(rows, device)});
  const auto multiply = [=] {
    spmv(state->queue, *matrix, state->in, state->out);
    state->queue.wait();
  };
  const auto solve = [=](int iterations) {
    SolveOptions options = cg_options(iterations);
    options.one_reduction = one_reduction;
    state->out.fill(0);
    auto& solver =
        state->solvers.try_emplace(iterations, SolveMethod::cg, *matrix, options).first->second;
    if (solver.solve(state->in, state->out).iterations != iterations)
      throw Error("CG stopped before its count");
  };
  return {std::move(name), multiply, solve, [=] { return state->out.to_host(); }};
}

/// Rank 0 works with all the cores that it may use, and the others sleep.
void on_first_alone(const Work& work) {
  if (world_rank() == 0) {
    const int threads = cpu_threads();
    set_cpu_threads(omp_get_num_procs());
    try {
      work();
    } catch (const std::exception& error) {
      std::cerr << "kiln-bench: in one process: " << printable(error.what()) << "\n";
      MPI_Abort(MPI_COMM_WORLD, 1);
    }
    set_cpu_threads(threads);
  }
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int is_done = 0; MPI_Test(&request, &is_done, MPI_STATUS_IGNORE), is_done == 0;)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

class Case {
 public:
  Case(const std::string& source, const RankSettings& settings)
      : source_(source), settings_(settings), matrix_(std::make_shared<Matrix>(load())) {
    const Host x = harness::ramp<double>(matrix_->local_cols(), matrix_->first_col());
    for (const bool one : {false, true})
      own_.push_back(
          contender<mpi::Solver<double>>("kiln", matrix_, x, matrix_->local_rows(), one));
    if (settings.device == Device::cpu()) peers_ = petsc_contenders(*matrix_, x);
    if (settings.beside_one_process) on_first_alone([&] { make_one_process(); });
  }

  std::vector<Record> run() {
    const Host product = reference_product();
    std::vector<Record> records{
        compare("mpi_spmv", own_[0], 1, product, [](const Contender& c, bool) { c.multiply(); })};
    const int iterations = iterations_to_time();
    if (iterations < compared_iterations) return records;
    own_[0].solve(compared_iterations);
    const Host x = own_[0].result();
    const auto solve = [&](const Contender& c, bool is_timed) {
      c.solve(is_timed ? iterations : compared_iterations);
    };
    for (const bool one : {false, true}) {
      records.push_back(
          compare(one ? "mpi_cg_one" : "mpi_cg", own_[one ? 1 : 0], iterations, x, solve));
      records.back().iterations = iterations;
    }
    return records;
  }

 private:
  bool is_synthetic() const { return source_.starts_with(synthetic_prefix); }
  CsrMatrix<double> synthetic(RowRange range) const {
    return synthetic_rows(source_.substr(synthetic_prefix.size()), range,
                          settings_.is_weak ? world_size() : 1);
  }

  Matrix load() {
    if (!is_synthetic()) {
      if (settings_.is_weak) throw Error("--weak needs a synthetic matrix, which can grow");
      const double start = MPI_Wtime();
      Matrix read = mpi::read_matrix_market<double>(MPI_COMM_WORLD, source_, {}, settings_.device);
      read_us_ = 1e6 * (MPI_Wtime() - start);
      return read;
    }
    CsrMatrix<double> csr = synthetic({world_rank(), world_size()});
    const mpi::CsrRows<double> rows{csr.cols,
                                    std::move(csr.row_offsets),
                                    {csr.columns.begin(), csr.columns.end()},
                                    std::move(csr.values)};
    return {MPI_COMM_WORLD, rows, {}, settings_.device};
  }

  void make_one_process() {
    const auto whole = std::make_shared<SparseMatrix<double>>(
        is_synthetic() ? synthetic({}) : read_matrix_market<double>(source_), settings_.device);
    alone_ = contender<Solver<double>>("one process", whole, harness::ramp<double>(whole->cols()),
                                       whole->rows());
  }

  Host reference_product() const {
    const mpi::CsrRows<double> rows = matrix_->to_host();
    Host y(matrix_->local_rows());
    for (std::size_t r = 0; r < y.size(); ++r) {
      for (auto e = rows.row_offsets[r]; e < rows.row_offsets[r + 1]; ++e)
        y[r] += rows.values[e] * harness::ramp_at(rows.columns[e]);
    }
    return y;
  }

  /// Those of a solve, up to a limit; none if CG does not suit the matrix. It checks the residual.
  int iterations_to_time() const {
    if (matrix_->rows() != matrix_->cols()) return 0;
    const Host b = harness::ramp<double>(matrix_->local_rows(), matrix_->first_row());
    DeviceVec<double> x(b.size(), settings_.device);
    const SolveResult result = mpi::cg(*matrix_, DeviceVec<double>::from_host(b, settings_.device),
                                       x, cg_options(120, 1e-10));
    if (!result.converged && result.status != SolveStatus::max_iterations) return 0;
    const double residual = distance(mpi::spmv(*matrix_, x).to_host(), b);
    if (!(std::abs(residual - result.residual) <= 1e-3 * residual))
      throw Error(formatted("CG's residual is {}, not {}", residual, result.residual));
    return int(result.iterations);
  }

  /// Over all ranks, in the places that `found` has.
  static double distance(const Host& found, const Host& wanted) {
    const Distance own = distance_of(found, wanted);
    const auto [off, whole] =
        mpi::all_reduce<Fold::sum, Fold::sum>(MPI_COMM_WORLD, own.off, own.whole);
    return Distance{off, whole}.relative();
  }

  /// Of the slowest rank. All take the same count of calls.
  Sampler sampler(const Work& work, int units, bool is_alone) const {
    const auto time = [=](int calls) {
      double spent = 0;
      const Work batch = [&] {
        spent = microseconds_of([&] {
          for (int k = 0; k < calls; ++k) work();
        });
      };
      MPI_Barrier(MPI_COMM_WORLD);
      is_alone ? on_first_alone(batch) : batch();
      return mpi::all_reduce<Fold::max>(MPI_COMM_WORLD, spent) / calls;
    };
    time(1);
    const int calls = int(std::clamp(settings_.seconds * 1e6 / 5 / time(1), 1.0, 1e4));
    return [=] { return time(calls) / units; };
  }

  template <class Call>
  Record compare(const std::string& family, const Contender& own, int units, const Host& expected,
                 Call call) const {
    std::vector<const Contender*> all{&own};
    for (const Contender& peer : peers_) all.push_back(&peer);
    if (settings_.beside_one_process) all.push_back(&alone_);
    std::vector<Sampler> samplers;
    for (const Contender* contender : all) {
      Host found;
      const Work once = [&] {
        call(*contender, false);
        found = contender->result();
      };
      contender == &alone_ ? on_first_alone(once) : once();
      if (const double off = distance(found, expected); !(off < 1e-6))
        throw Error(formatted("{}: the result of {} is off by {}", family, contender->name, off));
      samplers.push_back(sampler([=] { call(*contender, true); }, units, contender == &alone_));
    }
    const std::vector<Timing> timings = Timer(settings_.device, 0).alternate(samplers);
    const auto [n, entries] = std::pair(double(matrix_->rows()), double(matrix_->nnz()));
    Record record{.family = family,
                  .kernel = family + "_f64",
                  .type = "f64",
                  .input = std::filesystem::path(source_).filename(),
                  .n = matrix_->rows(),
                  .nnz = matrix_->nnz(),
                  .mode = settings_.is_weak ? "weak" : "strong",
                  .flops = 2 * entries + (units > 1 ? 12 * n : 0),
                  .read_us = read_us_,
                  .timing = timings[0],
                  .ranks = world_size(),
                  .ghosts = mpi::all_reduce<Fold::max>(MPI_COMM_WORLD, matrix_->ghosts())};
    for (std::size_t k = 1; k < all.size(); ++k) record.add_peer(all[k]->name, timings[k]);
    return record;
  }

  std::string source_;
  RankSettings settings_;
  double read_us_ = 0;
  std::shared_ptr<Matrix> matrix_;
  std::vector<Contender> own_;  ///< The second has one reduction.
  std::vector<Contender> peers_;
  Contender alone_{"one process", {}, {}, {}};  ///< Its functions are on rank 0.
};

}  // namespace

std::vector<Record> time_on_ranks(const std::string& source, const RankSettings& settings) {
  return Case(source, settings).run();
}

}  // namespace kiln::bench
