
#include <cmath>
#include <kiln/kiln.hpp>
#include <set>

#include "bench/matrices.hpp"
#include "bench/sweep.hpp"
#include "bench/text.hpp"
#include "families/spmv/host/choice.hpp"
#include "harness/sparse_reference.hpp"

namespace kiln::bench {
namespace {

bool is_staged(const SparseLayout& layout) {
  return layout.reason.find("x is staged") != std::string::npos;
}

std::string variant_of(const SparseLayout& layout) {
  if (is_staged(layout)) return layout.variant + "_staged";
  return layout.format == Format::hll && layout.threads_per_row > 1
             ? formatted("{}x{}", layout.variant, layout.threads_per_row)
             : layout.variant;
}

/// Empty for a layout that the model does not weigh.
std::string cost_terms(const std::vector<detail::Estimate>& estimates, const SparseLayout& layout) {
  using enum detail::ProductKernel;
  if (layout.format == Format::hll && layout.hack_size != skeleton::tuning::hack_size) return "";
  const auto kernel = layout.format == Format::hll ? (is_staged(layout) ? hll_staged : hll)
                      : layout.threads_per_row > 0 ? csr_lanes
                                                   : csr_balanced;
  for (const detail::Estimate& estimate : estimates) {
    if (estimate.kernel == kernel && estimate.threads == layout.threads_per_row)
      return describe(estimate);
  }
  return "";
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
    const auto problem = arrays_->problem(csr_, x_.data(), y_.data());
    const bool is_drawn = !session_.origin.sweep.empty();
    peers::Peers others = session_.peers_from([&] {
      if (is_drawn && settings.format != "auto") return peers::Peers();
      return settings.on_gpu() ? peers::gpu_spmv(session_.queue(), problem)
                               : peers::cpu_spmv(problem);
    });
    const std::string unaided = variant_of(SparseMatrix<T>(arrays_->view).layout());
    const auto estimates = settings.format != "auto" && is_drawn
                               ? detail::estimate_layouts(detail::raw_of(csr_), session_.device())
                               : std::vector<detail::Estimate>();
    std::set<std::string> done;
    for (const SparseOptions& options : candidates(settings, csr_)) {
      const SetUp built = set_up(options);
      const std::string variant = variant_of(built.matrix.layout());
      Record record = blank_;
      record.kernel = formatted("spmv_{}_{}", blank_.type, variant);
      if (!done.insert(variant).second || !settings.selects(record.kernel, "spmv")) continue;
      record.features = cost_terms(estimates, built.matrix.layout());
      record.chosen = variant == unaided;
      record.setup_us = built.us;
      record.bytes =
          static_cast<double>(built.matrix.layout().bytes + (csr_.rows + csr_.cols) * sizeof(T));
      if (done.size() == 1 && !is_drawn) record.break_even = break_even(built, options);
      const std::size_t first = session_.records().size();
      session_.compare_modes(
          record, check(), product_with(built.matrix), others,
          settings.on_gpu() ? Modes{"launch", "graph", "cold"} : Modes{"launch"});
      if (done.size() == 1 && !(is_drawn && settings.on_gpu())) time_min_plus(record, built.matrix);
      // The other layouts meet only the peers that won.
      const auto results = std::span(session_.records()).subspan(first);
      std::erase_if(others, [&](const peers::Peer& peer) {
        return std::none_of(results.begin(), results.end(),
                            [&](const Record& r) { return r.peer == peer.name; });
      });
    }
  }

 private:
  using Modes = std::vector<std::string>;

  struct SetUp {
    SparseMatrix<T> matrix;
    double us;
  };

  /// An earlier one has warmed the memory pool.
  SetUp set_up(const SparseOptions& options) const {
    std::optional<SparseMatrix<T>> matrix;
    const double us = microseconds_of([&] { matrix.emplace(arrays_->view, options); });
    return {std::move(*matrix), us};
  }

  /// Zero if the quick set-up gives the same layout, or one that is no slower.
  double break_even(const SetUp& built, SparseOptions options) {
    options.products = 1;
    const SetUp quick = set_up(options);
    if (quick.matrix.layout().reason == built.matrix.layout().reason) return 0;
    const Record both = session_.compare(blank_, check(), product_with(built.matrix),
                                         {product_with(quick.matrix, "the quick set-up")});
    const double gain = both.peer_us - both.timing.median_us;
    return gain > 0 ? std::max(std::ceil((built.us - quick.us) / gain), 1.0) : 0;
  }

  /// Beside the plain product, if the build has this row of folds.toml.
  void time_min_plus(Record record, const SparseMatrix<T>& matrix) {
    record.family = "min_plus";
    record.kernel = formatted("min_plus_{}_{}", blank_.type, matrix.layout().variant);
    const Kernel* kernel = nullptr;
    for (const Registry* table : registries()) {
      if (table->name == std::string_view("timed")) kernel = table->find(record.kernel);
    }
    if (kernel == nullptr) return;
    const std::vector<T> x = x_.to_host();
    std::vector<T> least(csr_.rows, std::numeric_limits<T>::infinity());
    for (std::size_t r = 0; r < csr_.rows; ++r) {
      for (auto e = csr_.row_offsets[r]; e < csr_.row_offsets[r + 1]; ++e)
        least[r] = std::min(least[r], csr_.values[e] + x[csr_.columns[e]]);
    }
    peers::Peer plain = product_with(matrix, "kiln's product");
    plain.has_result = false;
    session_.compare_modes(
        record, {check().reset, [&] { return y_.to_host() == least ? "" : "y differs"; }},
        {"", [&] { dispatch(session_.queue(), *kernel, {matrix, x_, y_}); }}, {plain},
        {session_.settings.on_gpu() ? "graph" : "launch"});
  }

  peers::Peer product_with(const SparseMatrix<T>& matrix, const char* name = "") {
    return {name, [this, &matrix] { spmv(session_.queue(), matrix, x_, y_); }};
  }

  Check check() {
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
    if (!settings.types.empty() && settings.has_type("f32"))
      bench_type(session, input, in_f32(csr));
  });
}

void draw_spmv(Session& session, Draw& draw) {
  const bool is_f32 = draw.chance(0.35);
  if (!session.settings.has_type(is_f32 ? "f32" : "f64")) return;
  const Input input = draw_matrix(draw);
  if (is_f32) bench_type(session, input, in_f32(input.csr));
  else bench_type(session, input, input.csr);
}

}  // namespace kiln::bench
