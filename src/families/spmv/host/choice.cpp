#include "families/spmv/host/choice.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;

bool wants_hll(const SparseOptions& options) {
  return options.format == Format::hll || options.hack_size != 0;
}
bool wants_csr(const SparseOptions& options) {
  return options.format == Format::csr || options.balanced;
}

std::vector<int> hack_sizes(Type type) {
  std::vector<int> sizes;
  for (const Kernel& kernel : spmv_kernels(type)) {
    if (kernel.code.family == &hll_family) sizes.push_back(kernel.code.size);
  }
  return sizes;
}

int nearest_hack_size(Type type, int wanted) {
  const std::vector<int> sizes = hack_sizes(type);
  const auto enough = std::lower_bound(sizes.begin(), sizes.end(), wanted);
  return enough != sizes.end() ? *enough : sizes.back();
}

class Chooser {
 public:
  Chooser(QueueState& queue, const CsrArrays& arrays, const SparseOptions& options, bool borrow,
          const std::optional<Refinements>& refinements)
      : queue_(queue),
        arrays_(arrays),
        options_(options),
        borrow_(borrow),
        refinements_(refinements),
        mean_(blocks_for(arrays.entries, std::max<std::size_t>(arrays.rows(), 1))) {}

  Chosen choose() const {
    Chosen chosen = choose_format();
    if (chosen.storage.operand.family == &csr_lanes_family) return chosen;
    if (repays(tuning::products_for_codes)) add_value_coding(chosen);
    if (repays(tuning::products_for_reordering) && !chosen.storage.operand.is_hll())
      add_popular_columns(chosen);
    return chosen;
  }

 private:
  Chosen choose_format() const {
    const int hack_size = options_.hack_size != 0
                              ? options_.hack_size
                              : nearest_hack_size(arrays_.type, tuning::hack_size);
    if (wants_hll(options_)) {
      HllPlan plain = plan_hll(hack_size);
      std::optional<HllPlan> staged = clustered(plain);
      return hll(std::move(staged ? *staged : plain), "HLL was asked for");
    }
    if (borrow_) return csr("the arrays are borrowed");
    if (wants_csr(options_) || options_.threads_per_row != 0) return csr("CSR was asked for");
    if (arrays_.entries <
        std::size_t(on_gpu() ? tuning::gpu_least_hll_entries : tuning::cpu_least_hll_entries)) {
      return csr("the matrix is small");
    }
    HllPlan plan = plan_hll(hack_size);
    const int half = nearest_hack_size(arrays_.type, hack_size / 2);
    if (!on_gpu() && half < hack_size && percent_of_csr(plan) > tuning::cpu_halving_percent)
      return better_format(plan_hll(half));
    return better_format(std::move(plan));
  }

  bool on_gpu() const { return queue_.gpu() != nullptr; }
  bool repays(std::size_t least_products) const {
    return refinements_ && arrays_.entries >= refinements_->least_entries && !borrow_ &&
           options_.products >= least_products;
  }

  HllPlan plan_hll(int hack_size, Clusters clusters = {}) const {
    return {queue_, arrays_, hack_size, refinements_.has_value(), std::move(clusters)};
  }

  void add_value_coding(Chosen& chosen) const {
    const abi::ValueCoding coding = code_values(queue_, arrays_, chosen.storage);
    if (coding == abi::ValueCoding::dictionary)
      chosen.layout.reason += "; a dictionary holds the values";
    if (coding == abi::ValueCoding::single)
      chosen.layout.reason += "; f32 holds the values exactly";
  }

  void add_popular_columns(Chosen& chosen) const {
    if (arrays_.entries < refinements_->least_popular_entries) return;
    if (const std::size_t percent =
            mark_popular_columns(queue_, chosen.storage, refinements_->shared_bytes))
      chosen.layout.reason += join("; popular columns have ", percent, "% of the entries");
  }

  bool is_scattered(const HllPlan& plan) const {
    return 100 * plan.scattered_entries() >=
           refinements_->least_scattered_percent * arrays_.entries;
  }

  /// A plan that stages x, if the gathers of `plain` are scattered and clusters mend that.
  std::optional<HllPlan> clustered(const HllPlan& plain) const {
    if (!repays(tuning::products_for_reordering) || options_.threads_per_row > 1 ||
        plain.hack_size() != tuning::hack_size || arrays_.entries >> 31 != 0)
      return {};
    if (!is_scattered(plain) || arrays_.rows() < refinements_->least_clustered_rows) return {};
    Clusters clusters;
    try {
      clusters = cluster_rows(queue_, arrays_);
    } catch (const Error&) {
      return {};  // It needs 16 bytes for each entry. Any other failure comes again with the next
                  // step.
    }
    const std::size_t gathers = clusters.count + 2 * clusters.unstaged;
    if (100 * gathers > tuning::most_staged_percent * plain.scattered_entries()) return {};
    HllPlan plan = plan_hll(plain.hack_size(), std::move(clusters));
    if (percent_of_csr(plan) > tuning::hll_most_percent) return {};
    return plan;
  }

  std::size_t percent_of_csr(const HllPlan& plan) const {
    return 100 * plan.bytes() / arrays_.bytes();
  }

  Chosen better_format(HllPlan plan) const {
    const std::size_t percent = percent_of_csr(plan);
    if (percent > tuning::hll_most_percent)
      return csr(join("HLL would take ", percent, "% of CSR's bytes"));
    if (on_gpu() &&
        100 * plan.overflow_entries() > tuning::gpu_most_overflow_percent * arrays_.entries)
      return csr("much of the matrix is in overlong rows");
    if (on_gpu() && mean_ < tuning::gpu_short_mean && percent > tuning::gpu_uneven_percent &&
        plan.widest_hack() > tuning::gpu_uneven_factor * mean_)
      return csr("the rows are short and uneven");
    if (std::optional<HllPlan> staged = clustered(plan))
      return hll(std::move(*staged), "neighbouring rows gather from far apart");
    if (on_gpu() && arrays_.entries < tuning::gpu_cached_entries && is_scattered(plan))
      return csr("the matrix fits the cache, and its gathers are scattered",
                 mean_ < tuning::gpu_warp_mean);
    return hll(std::move(plan), join("HLL takes ", percent, "% of CSR's bytes"));
  }

  bool fits_l2(const Storage& storage) const {
    const std::size_t bytes =
        storage.bytes() + (arrays_.rows() + arrays_.cols) * size_of(arrays_.type);
    return 100 * bytes <= tuning::hll_cached_percent * refinements_->l2_bytes;
  }
  std::size_t sm_count() const { return queue_.gpu()->properties().sm_count; }
  std::size_t resident_threads() const { return tuning::threads_per_sm * sm_count(); }

  /// Enough that a typical row takes one batch of loads; more for the longest, while the GPU has
  /// room.
  int csr_lanes() const {
    std::size_t lanes = std::bit_ceil(blocks_for(mean_, 4));
    while (4 * lanes < arrays_.longest_row && 2 * lanes * arrays_.rows() <= resident_threads())
      lanes *= 2;
    return static_cast<int>(std::min<std::size_t>(lanes, 32));
  }

  /// Enough to fill the GPU, while each still has a batch of loads to do.
  int hll_threads() const {
    std::size_t threads = mean_ >= tuning::gpu_long_mean ? 2 : 1;
    while (threads < 8 && threads * arrays_.rows() < resident_threads() &&
           mean_ >= tuning::gpu_short_mean * threads)
      threads *= 2;
    return static_cast<int>(threads);
  }

  Chosen csr(const std::string& why, bool balanced = false) const {
    Chosen chosen{store_csr(queue_, arrays_, borrow_), {Format::csr, 0, 0, 0, "csr_balanced", why}};
    const int lanes = !on_gpu()                       ? 0
                      : options_.threads_per_row != 0 ? options_.threads_per_row
                                                      : csr_lanes();
    const std::size_t most_per_lane =
        lanes < 32 ? tuning::csr_most_per_lane
                   : std::max(tuning::csr_most_per_lane,
                              std::min(arrays_.entries, tuning::gpu_cached_entries) /
                                  tuning::csr_entries_per_step);
    const bool even = options_.threads_per_row != 0 || arrays_.longest_row <= most_per_lane * lanes;
    if (lanes == 0 || balanced || options_.balanced || !even) {
      chosen.layout.reason +=
          join("; the work is split by entries, and the longest row has ", arrays_.longest_row);
      return chosen;
    }
    chosen.storage.operand.family = &csr_lanes_family;
    chosen.storage.operand.size = chosen.layout.threads_per_row = lanes;
    chosen.layout.variant = join("csr_lanes", lanes);
    chosen.layout.reason +=
        join("; rows have about ", mean_, " entries, and at most ", arrays_.longest_row);
    return chosen;
  }

  Chosen hll(HllPlan plan, const std::string& why) const {
    const bool staged = plan.is_staged();
    const int threads = !on_gpu() || staged             ? 1
                        : options_.threads_per_row != 0 ? options_.threads_per_row
                                                        : hll_threads();
    const SparseLayout layout{
        Format::hll,
        plan.hack_size(),
        threads,
        0,
        join("hll", plan.hack_size()),
        join(why, "; ", plan.overflow_entries(), " entries are in overlong rows, kept apart",
             staged ? "; the rows are clustered, and x is staged" : "")};
    Chosen chosen{std::move(plan).fill(), layout};
    chosen.storage.operand.layout.threads_per_row = threads;
    chosen.storage.operand.layout.fits_l2 = on_gpu() && fits_l2(chosen.storage);
    return chosen;
  }

  QueueState& queue_;
  const CsrArrays& arrays_;
  const SparseOptions& options_;
  bool borrow_;
  std::optional<Refinements> refinements_;
  std::size_t mean_;
};

}  // namespace

std::span<const Kernel> spmv_kernels(Type type) {
  return siblings_of(own_kernel(join("spmv_", type, "_csr_balanced")));
}

std::optional<Refinements> refinements_for(const QueueState& queue) {
  if (queue.gpu() == nullptr) return {};
  const GpuProperties& gpu = queue.gpu()->properties();
  return Refinements{.least_entries = tuning::gpu_least_hll_entries,
                     .least_popular_entries = tuning::least_popular_entries,
                     .least_clustered_rows = std::size_t(tuning::hll_window) * gpu.sm_count,
                     .least_scattered_percent = tuning::least_scattered_percent,
                     .shared_bytes = gpu.shared_bytes,
                     .l2_bytes = gpu.l2_bytes};
}

void check_options(const SparseOptions& options, Type type, bool borrow) {
  if (wants_hll(options) && (wants_csr(options) || borrow)) {
    fail(
        borrow
            ? "a borrowed matrix stays in CSR; construct a SparseMatrix from the view to convert it"
            : "SparseOptions asks for both CSR and HLL; hack_size implies HLL, and balanced "
              "implies CSR");
  }
  const std::vector<int> sizes = hack_sizes(type);
  if (options.hack_size != 0 &&
      std::find(sizes.begin(), sizes.end(), options.hack_size) == sizes.end()) {
    std::string list;
    for (const int size : sizes) list += join(list.empty() ? "" : ", ", size);
    fail("there is no kernel for hack size ", options.hack_size, "; use one of ", list,
         ", or rebuild with -Dhack_sizes");
  }
  const int most = wants_hll(options) ? 8 : 32;
  const int threads = options.threads_per_row;
  if (threads != 0 && (threads < 0 || threads > most || !std::has_single_bit(unsigned(threads)))) {
    fail("threads_per_row is ", threads, "; use a power of two up to ", most, ", or 0");
  }
}

Chosen choose_layout(QueueState& queue, const CsrArrays& arrays, const SparseOptions& options,
                     bool borrow, const std::optional<Refinements>& refinements) {
  return Chooser(queue, arrays, options, borrow, refinements).choose();
}

}  // namespace kiln::detail
