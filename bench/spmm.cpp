// A matrix times a block of vectors.

#include "bench/jobs.hpp"
#include "bench/matrices.hpp"
#include "bench/sweep.hpp"
#include "bench/text.hpp"

namespace kiln::bench {
namespace {

double element_of_x(std::size_t i) { return static_cast<double>(1 + random_below(i, 7)); }

/// Every element must have been written, and a sample of them is computed again.
template <class T>
std::string verify(const CsrMatrix<T>& csr, std::size_t columns, const DeviceVec<T>& y) {
  const std::size_t samples =
      std::clamp<std::size_t>(400'000 * csr.rows / (csr.nnz() + 1), 500, 20'000);
  constexpr double tolerance = sizeof(T) == 4 ? 2e-5 : 1e-12;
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
    if (!(std::abs(found[k] - sum) <= tolerance * magnitude))
      return formatted("element {} is {}, not {}", places[k], found[k], sum);
  }
  return "";
}

template <class T>
void bench_matrix(Session& session, const Input& input, const CsrMatrix<T>& csr,
                  const std::vector<int>& widths) {
  const Settings& settings = session.settings;
  const DeviceCsr<T> arrays(csr, session.device());
  const SparseMatrix<T> matrix(arrays.view, sparse_options(settings));
  for (const int columns : widths) {
    const auto x = tabulate<T>(csr.cols * columns, session.device(),
                               [](std::size_t i) { return static_cast<T>(element_of_x(i)); });
    DeviceVec<T> y(csr.rows * columns, session.device());
    const auto problem = arrays.problem(csr, x.data(), y.data());
    const Record record{
        .family = "spmm",
        .kernel = formatted("spmm_{}_{}_by{}", type_name<T>(), matrix.layout().variant, columns),
        .type = type_name<T>(),
        .input = input.name,
        .n = csr.rows,
        .nnz = csr.nnz(),
        .flops = 2.0 * static_cast<double>(csr.nnz()) * columns,
        .bytes = static_cast<double>(matrix.layout().bytes + sizeof(T) * (x.size() + y.size())),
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
  each_matrix(session, [&](const Input& input) {
    bench_matrix(session, input, input.csr, session.settings.columns);
  });
}

void draw_spmm(Session& session, Draw& draw) {
  const bool is_f32 = draw.chance(0.5);
  if (!session.settings.has_type(is_f32 ? "f32" : "f64")) return;
  const Input input = draw_matrix(draw);
  // Neither block has more elements than the longest vector of the other families.
  const std::size_t most = (std::size_t{1} << (session.settings.on_gpu() ? 28 : 25)) /
                           std::max(input.csr.rows, input.csr.cols);
  const auto columns = static_cast<int>(draw.count(1, std::clamp<std::size_t>(most, 1, 128)));
  if (is_f32) bench_matrix(session, input, in_f32(input.csr), {columns});
  else bench_matrix(session, input, input.csr, {columns});
}

}  // namespace kiln::bench
