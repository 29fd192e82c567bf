#include <fmt/format.h>

#include <kiln/kiln.hpp>
#include <set>

#include "bench/matrices.hpp"
#include "harness/sparse_reference.hpp"

namespace kiln::bench {
namespace {

std::string variant_of(const SparseLayout& layout) {
  return layout.format == Format::hll && layout.threads_per_row > 1
             ? fmt::format("{}x{}", layout.variant, layout.threads_per_row)
             : layout.variant;
}

/// kiln's own choice first; then every layout that the command line allows and that is not
/// hopeless.
template <class T>
std::vector<SparseOptions> candidates(const Settings& settings, const CsrMatrix<T>& csr) {
  if (settings.format == "auto") return {sparse_options(settings)};
  std::int64_t longest = 0;
  for (std::size_t r = 0; r < csr.rows; ++r)
    longest = std::max(longest, csr.row_offsets[r + 1] - csr.row_offsets[r]);
  const bool may_csr = settings.format != "hll" && settings.hack_size == 0;
  std::vector<SparseOptions> all{sparse_options(settings)};
  for (const Kernel& kernel : registry().kernels) {
    if (kernel.pattern != std::string_view("spmv") ||
        kernel.type != std::string_view(name_of(type_of<T>)))
      continue;
    const std::string_view variant = kernel.variant;
    const int size = kernel.code.size;
    if (variant == "csr_balanced" && may_csr) all.push_back({Format::csr, 0, 0, true});
    if (variant.starts_with("csr_lanes") && may_csr && settings.on_gpu() &&
        longest < std::int64_t{2048} * size)
      all.push_back({Format::csr, 0, size});
    if (!variant.starts_with("hll") || settings.format == "csr" ||
        (settings.hack_size != 0 && settings.hack_size != size))
      continue;
    for (int threads = 1; threads <= (settings.on_gpu() ? 8 : 1); threads *= 2)
      all.push_back({Format::hll, size, threads});
  }
  return all;
}

template <class T>
class Product {
 public:
  Product(Session& session, const Input& input, const CsrMatrix<T>& csr)
      : session_(session),
        csr_(csr),
        reference_(csr, harness::ramp<T>(csr.cols)),
        x_(DeviceVec<T>::from_host(harness::ramp<T>(csr.cols), session.device())),
        y_(csr.rows, session.device()),
        blank_{.family = "spmv",
               .kernel = "",
               .type = name_of(type_of<T>),
               .input = input.name,
               .n = csr.rows,
               .nnz = csr.nnz(),
               .flops = 2.0 * static_cast<double>(csr.nnz()),
               .read_us = input.read_us} {
    blank_.transfer_us = microseconds_of([&] { arrays_.emplace(csr, session.device()); });
  }

  void run() {
    const Settings& settings = session_.settings;
    std::vector<Record> modes;
    {
      const auto problem = arrays_->problem(csr_, x_.data(), y_.data());
      const auto all = session_.peers_from([&] {
        return settings.on_gpu() ? peers::gpu_spmv(session_.queue(), problem)
                                 : peers::cpu_spmv(problem);
      });
      for (const char* mode : {"launch", "graph", "cold"}) {
        if (!(settings.modes.empty() && !settings.on_gpu() ? mode == std::string_view("launch")
                                                           : settings.has_mode(mode)))
          continue;
        modes.push_back(blank_);
        modes.back().mode = mode;
        session_.time_peers(modes.back(), check(modes.size() == 1), all);
      }
    }
    const std::string unaided = variant_of(SparseMatrix<T>(arrays_->view).layout());
    std::set<std::string> done;
    for (const SparseOptions& options : candidates(settings, csr_)) {
      // This first one warms the memory pool.
      std::optional<SparseMatrix<T>> matrix(std::in_place, arrays_->view, options);
      const std::string variant = variant_of(matrix->layout());
      const std::string kernel = fmt::format("spmv_{}_{}", blank_.type, variant);
      if (!done.insert(variant).second || !settings.selects(kernel, "spmv")) continue;
      matrix.reset();
      const double setup_us = microseconds_of([&] { matrix.emplace(arrays_->view, options); });
      for (Record record : modes) {
        record.kernel = kernel;
        record.chosen = variant == unaided;
        record.setup_us = setup_us;
        record.bytes =
            static_cast<double>(matrix->layout().bytes + (csr_.rows + csr_.cols) * sizeof(T));
        session_.time_kiln(record, check(record.mode == modes[0].mode),
                           [&] { spmv(session_.queue(), *matrix, x_, y_); });
      }
    }
  }

 private:
  /// The first mode checks the result; the others run the same call again.
  Check check(bool first) {
    if (!first) return {};
    return {[this] { y_.fill(std::numeric_limits<T>::quiet_NaN()); },
            [this] { return reference_.verify(y_.to_host()); }};
  }

  Session& session_;
  const CsrMatrix<T>& csr_;
  harness::SparseReference<T> reference_;
  DeviceVec<T> x_;
  DeviceVec<T> y_;
  Record blank_;
  std::optional<DeviceCsr<T>> arrays_;
};

template <class T>
void bench_type(Session& session, const Input& input, const CsrMatrix<T>& csr) {
  Product<T> product(session, input, csr);
  session.each_thread_count([&] { product.run(); });
}

}  // namespace

void bench_spmv(Session& session) {
  const Settings& settings = session.settings;
  each_matrix(session, [&](const Input& input) {
    const CsrMatrix<double>& csr = input.csr;
    if (settings.has_type("f64")) bench_type(session, input, csr);
    if (!settings.types.empty() && settings.has_type("f32")) {
      bench_type(session, input,
                 CsrMatrix<float>{csr.rows,
                                  csr.cols,
                                  csr.row_offsets,
                                  csr.columns,
                                  {csr.values.begin(), csr.values.end()}});
    }
  });
}

}  // namespace kiln::bench
