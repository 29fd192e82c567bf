#include "families/spmv/host/profile.hpp"

#include <algorithm>
#include <bitset>

namespace kiln::detail {
namespace {

using skeleton::SampledRow;
constexpr std::size_t warp = 32;
constexpr std::size_t most_warps = 96;

/// For a warp's worth of neighbouring rows.
void add_steps(std::span<const SampledRow> rows, RowProfile& profile) {
  for (std::size_t k = 0; k < profile.warp_steps.size(); ++k) {
    for (std::size_t first = 0; first < warp; first += warp >> k) {
      const auto longest =
          std::ranges::max(rows.subspan(first, warp >> k), {}, &SampledRow::length);
      profile.warp_steps[k] += double(blocks_for(longest.length, std::size_t{4} << k));
    }
  }
}

/// Gives how many entries it has looked at. Sectors are told apart by a hash.
std::size_t add_gathers(std::span<const SampledRow> rows, std::size_t value_bytes,
                        RowProfile& profile) {
  std::bitset<1 << 16> sectors;
  std::size_t entries = 0;
  for (const SampledRow& row : rows) {
    std::size_t line = ~std::size_t{0};
    for (const abi::i32 column :
         std::span(row.columns, std::min<std::size_t>(row.length, SampledRow::most_columns))) {
      const std::size_t byte = column * value_bytes;
      profile.line_changes += std::exchange(line, byte / 128) != byte / 128 ? 1 : 0;
      sectors[abi::u32(byte / 32) * 0x9e3779b1U >> 16] = true;
      ++entries;
    }
  }
  profile.new_sectors += double(sectors.count());
  return entries;
}

}  // namespace

RowProfile profile_rows(QueueState& queue, const CsrArrays& arrays) {
  const std::size_t all_warps = blocks_for(arrays.rows(), warp);
  const std::size_t warps = std::min(all_warps, most_warps);
  if (warps == 0) return {};
  const Buffer buffer(warps * warp, sizeof(SampledRow), queue.device());
  run_step(queue, warps * warp,
           skeleton::SampleRows{arrays.csr, abi::i64(all_warps), abi::i64(warps),
                                data_of<SampledRow>(buffer)});
  const std::vector<SampledRow> sample = read_all<SampledRow>(queue, buffer);
  RowProfile profile;
  std::size_t entries = 0;
  for (std::size_t first = 0; first < sample.size(); first += warp) {
    const auto rows = std::span(sample).subspan(first, warp);
    add_steps(rows, profile);
    entries += add_gathers(rows, size_of(arrays.type), profile);
  }
  for (double& steps : profile.warp_steps) steps *= double(all_warps) / double(warps);
  profile.line_changes /= double(std::max<std::size_t>(entries, 1));
  profile.new_sectors /= double(std::max<std::size_t>(entries, 1));
  return profile;
}

}  // namespace kiln::detail
