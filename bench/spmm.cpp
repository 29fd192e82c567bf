// A matrix times a block of vectors.
#include <fmt/format.h>

#include "bench/jobs.hpp"
#include "bench/matrices.hpp"

namespace kiln::bench {
namespace {

double element_of_x(std::size_t i) { return static_cast<double>(1 + random_below(i, 7)); }

/// Every element must have been written, and a sample of them is computed again.
std::string verify(const CsrMatrix<double>& csr, std::size_t columns, const DeviceVec<double>& y) {
  constexpr std::size_t samples = 20'000;
  if (y.empty()) return "";
  if (std::isnan(reduce_sum(y))) return "an element is NaN";
  std::vector<std::int64_t> places(samples);
  for (std::size_t k = 0; k < samples; ++k)
    places[k] = std::int64_t(harness::scramble(k) % y.size());
  const auto found = gather(y, DeviceVec<std::int64_t>::from_host(places, y.device())).to_host();
  for (std::size_t k = 0; k < samples; ++k) {
    const std::size_t r = places[k] / columns;
    double sum = 0;
    double magnitude = 0;
    for (auto e = csr.row_offsets[r]; e < csr.row_offsets[r + 1]; ++e) {
      const double term =
          csr.values[e] * element_of_x(csr.columns[e] * columns + places[k] % columns);
      sum += term;
      magnitude += std::abs(term);
    }
    if (!(std::abs(found[k] - sum) <= 1e-12 * magnitude))
      return fmt::format("element {} is {}, not {}", places[k], found[k], sum);
  }
  return "";
}

void bench_matrix(Session& session, const Input& input) {
  const Settings& settings = session.settings;
  const CsrMatrix<double>& csr = input.csr;
  const DeviceCsr<double> arrays(csr, session.device());
  const SparseMatrix<double> matrix(arrays.view, sparse_options(settings));
  for (const int columns : settings.columns) {
    const auto x = tabulate<double>(csr.cols * columns, session.device(), element_of_x);
    DeviceVec<double> y(csr.rows * columns, session.device());
    const auto problem = arrays.problem(csr, x.data(), y.data());
    const Record record{
        .family = "spmm",
        .kernel = fmt::format("spmm_f64_{}_by{}", matrix.layout().variant, columns),
        .type = "f64",
        .input = input.name,
        .n = csr.rows,
        .nnz = csr.nnz(),
        .flops = 2.0 * static_cast<double>(csr.nnz()) * columns,
        .bytes = static_cast<double>(matrix.layout().bytes + 8 * (x.size() + y.size())),
        .read_us = input.read_us};
    const peers::Peers others = session.peers_from([&] {
      return settings.on_gpu() ? peers::gpu_spmm(session.queue(), problem, columns)
                               : peers::cpu_spmm(problem, columns);
    });
    session.each_thread_count([&] {
      session.compare_modes(record, {[&] { y.fill(NAN); }, [&] { return verify(csr, columns, y); }},
                            {"", [&] { spmm(session.queue(), matrix, x, columns, y); }}, others,
                            {settings.on_gpu() ? "graph" : "launch"});
    });
  }
}

}  // namespace

void bench_spmm(Session& session) {
  each_matrix(session, [&](const Input& input) { bench_matrix(session, input); });
}

}  // namespace kiln::bench
