#include "families/spmv/host/choice.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <optional>

#include "runtime/fail.hpp"
#include "runtime/row_launch.hpp"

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
        codes_(repays(tuning::products_for_codes) ? find_codes(queue, arrays) : Codes{}) {}

  Chosen choose() && {
    Chosen chosen = on_gpu() ? choose_by_cost() : choose_by_bytes();
    if (chosen.storage.operand.family == &csr_lanes_family) return chosen;
    add_value_coding(chosen);
    if (repays(tuning::products_for_reordering) && !chosen.storage.operand.is_hll())
      add_popular_columns(chosen);
    return chosen;
  }

  /// On a GPU, for each kernel that the options allow.
  std::vector<Estimate> estimates() {
    if (wants_hll(options_) || (may_hll() && arrays_.entries >= tuning::gpu_least_hll_entries)) {
      plain_.emplace(plan_hll(hack_size()));
      if (is_affordable(*plain_)) add_staged_plan();
    }
    const CostModel model = cost_model();
    std::vector<Estimate> all;
    if (!wants_hll(options_)) {
      const double scattered = plain_
                                   ? double(plain_->scattered_entries()) / double(arrays_.entries)
                                   : std::sqrt(model.profile.line_changes);
      if (options_.threads_per_row == 0 || options_.balanced) all.push_back(model.csr_balanced());
      for (int lanes = 1; lanes <= 32 && !options_.balanced; lanes *= 2) {
        if (allows_threads(lanes)) all.push_back(model.csr_lanes(lanes, scattered));
      }
    }
    if (staged_) all.push_back(model.hll(profile_of(*staged_), 1));
    if (!plain_ || !is_affordable(*plain_) || (staged_ && options_.threads_per_row == 1))
      return all;
    for (int threads = 1; threads <= 8; threads *= 2) {
      if (allows_threads(threads)) all.push_back(model.hll(profile_of(*plain_), threads));
    }
    return all;
  }

 private:
  Chosen choose_by_cost() {
    const std::vector<Estimate> all = estimates();
    const Estimate best = std::ranges::min(all, {}, &Estimate::microseconds);
    const std::string why =
        all.size() == 1 ? "it was asked for"
                        : text_of("it has the least estimated time of ", all.size(), " kernels");
    if (best.kernel == ProductKernel::hll) return hll(std::move(*plain_), why, best.threads);
    plain_.reset();
    if (best.kernel == ProductKernel::hll_staged) return hll(std::move(*staged_), why);
    staged_.reset();
    return csr(why, best.threads);
  }

  /// The CPU has one kernel for each format, and takes HLL unless that pads too much.
  Chosen choose_by_bytes() {
    if (wants_hll(options_)) {
      plain_.emplace(plan_hll(hack_size()));
      add_staged_plan();
      return hll(std::move(staged_ ? *staged_ : *plain_), "HLL was asked for");
    }
    if (!may_hll()) return csr(borrow_ ? "the arrays are borrowed" : "CSR was asked for");
    if (arrays_.entries < tuning::cpu_least_hll_entries) return csr("the matrix is small");
    plain_.emplace(plan_hll(hack_size()));
    const int half = nearest_hack_size(arrays_.type, hack_size() / 2);
    if (half < hack_size() && percent_of_csr(*plain_) > tuning::cpu_halving_percent)
      plain_.emplace(plan_hll(half));
    const std::string share = text_of(percent_of_csr(*plain_), "% of CSR's bytes");
    if (!is_affordable(*plain_)) return csr("HLL would take " + share);
    return hll(std::move(*plain_), "HLL takes " + share);
  }

  bool on_gpu() const { return queue_.gpu() != nullptr; }
  bool may_hll() const { return !borrow_ && !wants_csr(options_) && options_.threads_per_row == 0; }
  bool allows_threads(int threads) const {
    return options_.threads_per_row == 0 || options_.threads_per_row == threads;
  }
  int hack_size() const {
    return options_.hack_size != 0 ? options_.hack_size
                                   : nearest_hack_size(arrays_.type, tuning::hack_size);
  }
  bool repays(std::size_t least_products) const {
    return refinements_ && arrays_.entries >= refinements_->least_entries && !borrow_ &&
           options_.products >= least_products;
  }

  CostModel cost_model() const {
    const std::size_t value_bytes = size_of(arrays_.type);
    const std::size_t stored = arrays_.csr.values != nullptr ? value_bytes : 0;
    const GpuProperties& gpu = queue_.gpu()->properties();
    return {.rows = arrays_.rows(),
            .cols = arrays_.cols,
            .entries = arrays_.entries,
            .longest_row = arrays_.longest_row,
            .value_bytes = value_bytes,
            .stored_bytes = stored,
            .coded_bytes = codes_.coding == abi::ValueCoding::dictionary ? 1
                           : codes_.coding == abi::ValueCoding::single   ? 4
                                                                         : stored,
            .profile = profile_rows(queue_, arrays_),
            .sm_count = std::size_t(gpu.sm_count),
            .l2_bytes = gpu.l2_bytes};
  }

  static HllProfile profile_of(const HllPlan& plan) {
    return {plan.bytes(),
            plan.padded_entries(),
            plan.overflow_entries(),
            plan.widest_hack(),
            plan.is_staged() ? plan.staged_gathers() : plan.scattered_entries(),
            plan.is_staged()};
  }

  HllPlan plan_hll(int size, Clusters clusters = {}) const {
    return {queue_, arrays_, size, refinements_.has_value(), std::move(clusters)};
  }

  void add_value_coding(Chosen& chosen) {
    if (codes_.coding == abi::ValueCoding::dictionary)
      chosen.layout.reason += "; a dictionary holds the values";
    if (codes_.coding == abi::ValueCoding::single)
      chosen.layout.reason += "; f32 holds the values exactly";
    code_values(queue_, std::move(codes_), chosen.storage);
  }

  void add_popular_columns(Chosen& chosen) const {
    if (arrays_.entries < refinements_->least_popular_entries) return;
    if (const std::size_t percent =
            mark_popular_columns(queue_, chosen.storage, refinements_->shared_bytes))
      chosen.layout.reason += text_of("; popular columns have ", percent, "% of the entries");
  }

  bool is_scattered(const HllPlan& plan) const {
    return 100 * plan.scattered_entries() >=
           refinements_->least_scattered_percent * arrays_.entries;
  }

  /// If the gathers of the plain plan are scattered, and clusters mend that.
  void add_staged_plan() {
    if (!repays(tuning::products_for_reordering) || options_.threads_per_row > 1 ||
        plain_->hack_size() != tuning::hack_size || arrays_.entries >> 31 != 0)
      return;
    if (!is_scattered(*plain_) || arrays_.rows() < refinements_->least_clustered_rows) return;
    Clusters clusters;
    try {
      clusters = cluster_rows(queue_, arrays_);
    } catch (const Error&) {
      return;  // It needs 16 bytes for each entry. Any other failure comes again with the next
               // step.
    }
    // Clustered rows write y anywhere. Beyond L2, each of those writes costs two gathers.
    const bool is_far = 2 * arrays_.rows() * size_of(arrays_.type) > refinements_->l2_bytes &&
                        arrays_.rows() == arrays_.cols;
    const std::size_t gathers = clusters.gathers() + (is_far ? 2 * arrays_.rows() : 0);
    if (100 * gathers > tuning::most_staged_percent * plain_->scattered_entries()) return;
    staged_.emplace(plan_hll(plain_->hack_size(), std::move(clusters)));
    if (percent_of_csr(*staged_) > tuning::hll_most_percent) staged_.reset();
  }

  std::size_t percent_of_csr(const HllPlan& plan) const {
    return 100 * plan.bytes() / arrays_.bytes();
  }
  bool is_affordable(const HllPlan& plan) const {
    return wants_hll(options_) || percent_of_csr(plan) <= tuning::hll_most_percent;
  }

  bool fits_l2(const Storage& storage) const {
    const std::size_t bytes =
        storage.bytes() + (arrays_.rows() + arrays_.cols) * size_of(arrays_.type);
    return 100 * bytes <= tuning::hll_cached_percent * refinements_->l2_bytes;
  }

  /// With no lanes, it is balanced.
  Chosen csr(const std::string& why, int lanes = 0) const {
    Chosen chosen{store_csr(queue_, arrays_, borrow_),
                  {Format::csr, 0, 0, 0, "csr_balanced",
                   text_of(why, "; the longest row has ", arrays_.longest_row, " entries")}};
    if (lanes == 0) return chosen;
    chosen.storage.operand.family = &csr_lanes_family;
    chosen.storage.operand.size = chosen.layout.threads_per_row = lanes;
    chosen.layout.variant = text_of("csr_lanes", lanes);
    return chosen;
  }

  Chosen hll(HllPlan plan, const std::string& why, int threads = 1) const {
    const bool staged = plan.is_staged();
    const SparseLayout layout{
        Format::hll,
        plan.hack_size(),
        threads,
        0,
        text_of("hll", plan.hack_size()),
        text_of(why, "; ", plan.overflow_entries(), " entries are in overlong rows, kept apart",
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
  Codes codes_;
  std::optional<HllPlan> plain_;
  std::optional<HllPlan> staged_;
};

}  // namespace

std::span<const Kernel> spmv_kernels(Type type) {
  static std::atomic<const Kernel*> found[2];
  auto& kernel = found[type == Type::f64 ? 1 : 0];
  if (kernel == nullptr) kernel = &own_kernel(text_of("spmv_", type, "_csr_balanced"));
  return siblings_of(*kernel);
}

namespace {

void run_product(Queue* queue, const Argument& matrix, const Range& x, const Range& y, bool adds) {
  const Range number{nullptr, 0, y.type, {}};
  const std::uint64_t one = y.type == Type::f64 ? bits_of(1.0) : bits_of(1.0F);
  const Argument arguments[] = {matrix, Access::argument({ArgumentKind::read, x}),
                                Access::argument({ArgumentKind::write, y}),
                                Access::argument({ArgumentKind::value, number, one}),
                                Access::argument({ArgumentKind::value, number, adds ? one : 0})};
  run_row(queue, spmv_kernels(y.type).front(), Arguments(arguments), false);
}

}  // namespace

void multiply_vector(Queue* queue, const Argument& matrix, const Range& x, const Range& y) {
  run_product(queue, matrix, x, y, false);
}

void add_product(Queue* queue, const Argument& matrix, const Range& x, const Range& y) {
  run_product(queue, matrix, x, y, true);
}

std::optional<Refinements> refinements_for(const QueueState& queue) {
  if (queue.gpu() == nullptr) return {};
  const GpuProperties& gpu = queue.gpu()->properties();
  return Refinements{.least_entries = tuning::least_refined_entries,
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
    for (const int size : sizes) list += text_of(list.empty() ? "" : ", ", size);
    fail("there is no kernel for hack size ", options.hack_size, "; use one of ", list,
         ", or rebuild with -Dhack_sizes");
  }
  const int most = wants_hll(options) ? 8 : 32;
  const int threads = options.threads_per_row;
  if (threads != 0 && (threads < 0 || threads > most || !std::has_single_bit(unsigned(threads)))) {
    fail("threads_per_row is ", threads, "; use a power of two up to ", most, ", or 0");
  }
}

std::vector<Estimate> estimate_layouts(const RawCsr& csr, Device device) {
  QueueState& queue = default_queue(device);
  if (queue.gpu() == nullptr) return {};
  return Chooser(queue, checked_csr(queue, csr, true), {}, false, refinements_for(queue))
      .estimates();
}

Chosen plain_layout(QueueState& queue, const CsrArrays& arrays) {
  Chosen chosen{store_csr(queue, arrays, true),
                {Format::csr, 0, 0, 0, "csr_balanced", "it is the quickest to set up"}};
  if (queue.gpu() == nullptr || arrays.entries == 0) return chosen;
  // A thread takes about eight entries. Few rows get more threads, to fill the GPU.
  constexpr std::size_t many_entries = 1 << 19;
  constexpr std::size_t longest_share = 64;
  const std::size_t each = arrays.entries < many_entries ? 2 : 8;
  const auto lanes =
      std::min(std::bit_ceil(blocks_for(arrays.entries, arrays.rows() * each)), 32UL);
  if (arrays.longest_row > lanes * longest_share) return chosen;
  chosen.storage.operand.family = &csr_lanes_family;
  chosen.storage.operand.size = chosen.layout.threads_per_row = int(lanes);
  chosen.layout.variant = text_of("csr_lanes", lanes);
  return chosen;
}

Chosen choose_layout(QueueState& queue, const CsrArrays& arrays, const SparseOptions& options,
                     bool borrow, const std::optional<Refinements>& refinements) {
  return Chooser(queue, arrays, options, borrow, refinements).choose();
}

}  // namespace kiln::detail
