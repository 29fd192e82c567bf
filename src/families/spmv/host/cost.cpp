#include "families/spmv/host/cost.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "families/spmv/host/cost_weights.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

struct NamedTerm {
  const char* name;
  double CostTerms::* member;
};
constexpr NamedTerm named_terms[] = {{"launch", &CostTerms::launch},
                                     {"chain", &CostTerms::chain},
                                     {"memory_chain", &CostTerms::memory_chain},
                                     {"bytes", &CostTerms::bytes},
                                     {"memory_bytes", &CostTerms::memory_bytes},
                                     {"warps", &CostTerms::warps},
                                     {"steps", &CostTerms::steps},
                                     {"gathers", &CostTerms::gathers},
                                     {"misses", &CostTerms::misses},
                                     {"irregular", &CostTerms::irregular},
                                     {"joins", &CostTerms::joins}};

constexpr double warps_per_block = skeleton::tuning::spmv_threads / 32.0;
/// An x of this size is found in L1 half the time.
constexpr double half_cached_bytes = 128 << 10;

/// Takes the terms of the whole launch, with only the matrix in `bytes` and all gathers in
/// `misses`.
CostTerms on_busiest_sm(const CostModel& model, CostTerms all, double blocks) {
  const auto sms = double(model.sm_count);
  const auto x_bytes = double(model.cols * model.value_bytes);
  const double bytes = all.bytes + x_bytes + double(model.rows * model.value_bytes);
  const double uncached = std::clamp(2 * bytes / double(model.l2_bytes) - 1, 0.0, 1.0);
  const double busiest = blocks > 0 ? std::ceil(blocks / sms) / blocks : 1 / sms;
  return {.chain = all.chain,
          .memory_chain = all.chain * uncached,
          .bytes = bytes * busiest,
          .memory_bytes = bytes * uncached / sms,
          .warps = all.warps / sms,
          .steps = all.steps * busiest,
          .gathers = all.gathers * busiest,
          .misses = all.misses * model.profile.new_sectors * x_bytes /
                    (x_bytes + half_cached_bytes) * busiest,
          .irregular = all.irregular * busiest,
          .joins = all.joins / sms};
}

}  // namespace

double Estimate::microseconds() const {
  const CostTerms& weights = cost_weights[static_cast<int>(kernel)];
  double squares = 0;
  for (const auto& [name, member] : std::span(named_terms).subspan(1))
    squares += std::pow(weights.*member * terms.*member, 2);
  return weights.launch + std::sqrt(squares);
}

std::string describe(const Estimate& estimate) {
  std::string text = text_of("kernel=", static_cast<int>(estimate.kernel));
  for (const auto& [name, member] : named_terms)
    text += text_of(";", name, "=", estimate.terms.*member);
  return text;
}

Estimate CostModel::csr_lanes(int lanes, double scattered) const {
  const auto n = double(entries);
  const int shift = std::countr_zero(unsigned(lanes));
  const double warps = double(rows) * lanes / 32;
  const double lines = lanes == 32 ? profile.line_changes
                       : lanes > 1 ? std::min(profile.line_changes + scattered / lanes, 1.0)
                                   : scattered;
  const double row_lines = n / double(rows + 1) * double(value_bytes) / 128;
  const double strided = lanes == 32 ? 0 : std::min(1.0 / lanes, row_lines);
  const CostTerms all{.chain = double(blocks_for(longest_row, std::size_t{4} * lanes)),
                      .bytes = double(entries * (4 + stored_bytes) + 4 * rows),
                      .warps = warps,
                      .steps = profile.warp_steps[shift],
                      .gathers = n * lines,
                      .misses = n,
                      .irregular = n * strided * (stored_bytes > 0 ? 2 : 1),
                      .joins = warps * shift};
  return {ProductKernel::csr_lanes, lanes, on_busiest_sm(*this, all, warps / warps_per_block)};
}

Estimate CostModel::csr_balanced() const {
  const CostTerms all{.chain = longest_row > skeleton::tuning::short_row ? 1.0 : 0.0,
                      .bytes = double(entries * (4 + coded_bytes) + 4 * rows),
                      .warps = double(entries + rows) / 256,
                      .steps = double(rows) / 32,
                      .gathers = double(entries) * profile.line_changes,
                      .misses = double(entries)};
  return {ProductKernel::csr_balanced, 0, on_busiest_sm(*this, all, 0)};
}

Estimate CostModel::hll(const HllProfile& layout, int threads) const {
  const double warps = double(rows) * threads / 32;
  const auto overflow = double(layout.overflow_entries);
  const CostTerms all{
      .chain = double(blocks_for(layout.widest_hack, std::size_t{4} * threads)),
      .bytes = double(layout.bytes - layout.padded_entries * (stored_bytes - coded_bytes)),
      .warps = warps,
      .steps = double(layout.padded_entries) / 32,
      .gathers = double(layout.gathers) + overflow * profile.line_changes,
      .misses = layout.is_staged ? overflow : double(entries),
      .irregular = overflow,
      .joins = threads > 1 ? warps : 0};
  const double blocks = warps / warps_per_block + overflow / skeleton::tuning::tile_capacity;
  return {layout.is_staged ? ProductKernel::hll_staged : ProductKernel::hll, threads,
          on_busiest_sm(*this, all, blocks)};
}

}  // namespace kiln::detail
