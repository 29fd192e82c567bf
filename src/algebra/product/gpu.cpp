// Launches the tiers of a product: see job.hpp.
#include <bit>

#include "algebra/product/job.hpp"
#include "algebra/product/plan.hpp"

#if KILN_WITH_CUDA
extern "C" const unsigned char kiln_product_image[];
#else
constexpr const unsigned char* kiln_product_image = nullptr;
#endif

namespace kiln::detail {
namespace {

using abi::i32;
using abi::i64;
using abi::u32;
using skeleton::ProductJob;
namespace product = skeleton::product;

/// Fewer rows cannot fill a GPU even with a warp for each, and so start at the second tier.
constexpr std::size_t least_sampled_rows = 8192;
constexpr int sample_size = 256;
/// More would leave room for too few warps on an SM.
constexpr int most_slots_per_thread = 16;
constexpr std::size_t most_bitmap_bytes = 64 << 20;

template <class T>
class Tiers {
 public:
  Tiers(const ProductJob<T>& job, const Pattern& b)
      : job_(job), queue_(default_queue(b.offsets.device())), cols_(b.cols) {}

  /// The lengths of some rows of the result, followed by the ways that a merge of each needs.
  std::vector<i64> sample_lengths() {
    auto lengths = DeviceVec<i64>::uninitialized(2 * sample_size, queue_.device());
    ProductJob<T> job = job_;
    job.sampled = sample_size;
    job.to.offsets = lengths.data();
    launch_hashed(job, 32, product::most_slots, sample_size);
    run_step(queue_, sample_size,
             skeleton::SampleWays{job.a, job.b, job.rows, lengths.data() + sample_size});
    return lengths.to_host();
  }

  /// The first two tiers. The counts of rows are upper bounds.
  void run_on_chip(const ProductTiers& tiers) {
    counts_ = DeviceVec<u32>(2, queue_.device());
    wide_ = DeviceVec<i32>::uninitialized(tiers.wide_rows, queue_.device());
    giant_ = DeviceVec<i32>::uninitialized(tiers.giant_rows, queue_.device());
    ProductJob<T> job = job_;
    const bool has_first = tiers.ways > 0 || tiers.lanes > 0;
    if (has_first) {
      job.handed_on = {wide_.data(), counts_.data()};
      if (tiers.ways > 0) launch_merged(job, tiers.ways);
      else launch_hashed(job, tiers.lanes, tiers.slots, job.rows);
      if (tiers.wide_rows == 0) return;
      job.listed = job.handed_on;
    }
    job.handed_on = {giant_.data(), counts_.data() + 1};
    launch_hashed(job, 32, product::most_slots, has_first ? tiers.wide_rows : job.rows);
  }

  /// How many rows each of those has handed on.
  std::vector<u32> handed_on() const { return counts_.to_host(); }

  void run_bitmaps(std::size_t rows) {
    if (rows == 0) return;
    const std::size_t words = blocks_for(cols_, 32);
    const std::size_t blocks = std::min({rows, 8UL * queue_.gpu()->properties().sm_count,
                                         blocks_for(most_bitmap_bytes, 8 * words)});
    DeviceVec<u32> bitmaps(2 * words * blocks, queue_.device());
    ProductJob<T> job = job_;
    job.listed = {giant_.data(), counts_.data() + 1};
    job.bitmaps = bitmaps.data();
    job.words = i64(words);
    launch(queue_, kernel(), {{blocks, product::bitmap_threads}, "_bitmap"}, job);
  }

 private:
  const Kernel& kernel() const {
    const auto named = [](const char* name) {
      return Kernel{.name = name, .parameters = {}, .code = {.image = kiln_product_image}};
    };
    static const Kernel counting = named("product_count");
    static const Kernel filling = named(Same<T, float> ? "product_f32" : "product_f64");
    return job_.to.is_counting ? counting : filling;
  }

  void launch_merged(const ProductJob<T>& job, int ways) {
    const Geometry geometry{blocks_for(job.rows, product::merged_threads), product::merged_threads};
    launch(queue_, kernel(), {geometry, ways == product::few_ways ? "_few_ways" : "_many_ways"},
           job);
  }

  void launch_hashed(ProductJob<T> job, int lanes, int slots, std::size_t rows) {
    job.lanes = lanes;
    job.capacity = product::capacity_of(slots);
    // Keys alone are small, and a sparser table saves probes.
    if (job.to.is_counting && slots < product::most_slots) slots *= 2;
    job.slots = slots;
    const int teams = product::hashed_threads / lanes;
    const std::size_t table_bytes =
        4 * (slots + product::table_gap) + (job.to.is_counting ? 0 : slots * sizeof(T));
    // A list is mostly far shorter than its bound.
    const std::size_t most_blocks =
        (job.listed.rows != nullptr ? 32UL : 512UL) * queue_.gpu()->properties().sm_count;
    const Geometry geometry{std::min(blocks_for(rows, teams), most_blocks), product::hashed_threads,
                            teams * table_bytes};
    launch(queue_, kernel(), {geometry, "_hashed"}, job);
  }

  ProductJob<T> job_;
  QueueState& queue_;
  std::size_t cols_;
  DeviceVec<u32> counts_;
  DeviceVec<i32> wide_, giant_;
};

/// It reorders the sample.
i64 percentile(std::span<i64> sample, int percent) {
  const auto place = sample.begin() + std::ssize(sample) * percent / 100;
  std::ranges::nth_element(sample, place);
  return *place;
}

/// It merges if nearly all rows can. If not, nine rows in ten leave a table at most half full, and
/// a team covers B's mean row in two turns.
ProductTiers first_tier(std::vector<i64> sample, const Pattern& b) {
  const i64 ways = percentile(std::span(sample).last(sample_size), 97);
  if (ways <= product::many_ways && std::in_range<u32>(b.columns.size()))
    return {.ways = ways <= product::few_ways ? product::few_ways : product::many_ways};
  const i64 length = percentile(std::span(sample).first(sample_size), 90);
  const int slots = int(std::bit_ceil(std::size_t(std::max<i64>(2 * length, 16))));
  if (slots >= product::most_slots) return {};
  const auto for_b = std::bit_ceil(blocks_for(b.columns.size(), 2 * b.rows));
  return {.lanes = std::max({int(std::min(for_b, 32UL)), slots / most_slots_per_thread, 2}),
          .slots = slots};
}

}  // namespace

ProductTiers count_on_gpu(const Pattern& a, const Pattern& b, i64* lengths) {
  ProductJob<float> job{};
  job.a = {rows_of(a), nullptr};
  job.b = {rows_of(b), nullptr};
  job.to = {lengths, nullptr, nullptr, true};
  job.rows = i64(a.rows);
  Tiers<float> launches(job, b);
  ProductTiers tiers;
  if (a.rows >= least_sampled_rows) tiers = first_tier(launches.sample_lengths(), b);
  tiers.wide_rows = tiers.giant_rows = a.rows;
  launches.run_on_chip(tiers);
  const std::vector<u32> handed_on = launches.handed_on();
  tiers.wide_rows = handed_on[0];
  tiers.giant_rows = handed_on[1];
  launches.run_bitmaps(tiers.giant_rows);
  return tiers;
}

template <class T>
void fill_on_gpu(const ProductTiers& tiers, const DeviceCsr<T>& a, const DeviceCsr<T>& b,
                 skeleton::NewRows<T> to) {
  ProductJob<T> job{};
  job.a = rows_of(a);
  job.b = rows_of(b);
  job.to = to;
  job.rows = i64(a.rows());
  Tiers<T> launches(job, *b.pattern());
  launches.run_on_chip(tiers);
  launches.run_bitmaps(tiers.giant_rows);
}

template void fill_on_gpu(const ProductTiers&, const DeviceCsr<float>&, const DeviceCsr<float>&,
                          skeleton::NewRows<float>);
template void fill_on_gpu(const ProductTiers&, const DeviceCsr<double>&, const DeviceCsr<double>&,
                          skeleton::NewRows<double>);

}  // namespace kiln::detail
