// How a GPU shares out Y = A X.
#include <algorithm>
#include <bit>

#include "families/blocks/host/plan.hpp"
#include "families/spmv/host/storage.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;
constexpr std::size_t threads = tuning::spmm_threads;
constexpr std::size_t warp = 32;

/// By the logarithms of a pack's width and of their count; 3 counts as 4.
using Entries = const char* const[3][3];
constexpr Entries direct_entries{{"_direct1x1", "_direct1x2", "_direct1x4"},
                                 {"_direct2x1", "_direct2x2"},
                                 {"_direct4x1", "_direct4x2"}};
constexpr Entries decoded_entries{{"_decoded1x1", "_decoded1x2", "_decoded1x4"},
                                  {"_decoded2x1", "_decoded2x2"},
                                  {"_decoded4x1", "_decoded4x2"}};
constexpr Entries narrow_entries{
    {nullptr, nullptr, "_narrow1x3"}, {"_narrow2x1", "_narrow2x2"}, {"_narrow4x1", "_narrow4x2"}};

class SpmmPlanner {
 public:
  SpmmPlanner(skeleton::SpmmJob& job, const MatrixOperand& matrix, const GpuProperties& gpu)
      : job_(job),
        matrix_(matrix),
        gpu_(gpu),
        bytes_(job.columns * size_of(matrix.type)),
        pack_bytes_(std::size_t{1} << std::countr_zero(std::uintptr_t(job.x) |
                                                       std::uintptr_t(job.y) | bytes_ | 16)),
        packs_(bytes_ / pack_bytes_),
        mean_(blocks_for(matrix.entries, matrix.rows)),
        resident_(threads * tuning::spmm_blocks_per_sm * gpu.sm_count) {}

  Pass plan() {
    if (is_narrow()) return narrow();
    cut_panels();
    job_.team = int(team(tuning::spmm_long_run));
    return is_direct() ? direct() : decoded();
  }

 private:
  std::size_t width() const { return pack_bytes_ / size_of(matrix_.type); }
  const char* entry(Entries& entries) const {
    return entries[std::countr_zero(width())][std::bit_width(count_ - 1)];
  }
  std::size_t staged_bytes() const { return bytes_ * matrix_.most_staged; }
  std::size_t usable_bytes() const { return gpu_.shared_bytes - tuning::spmm_static_bytes; }

  bool is_narrow() const {
    const bool has_entry =
        width() == 1 ? packs_ == 3 : packs_ == 1 || (packs_ == 2 && pack_bytes_ == 16);
    return has_entry && matrix_.is_hll() && matrix_.size == tuning::hack_size &&
           matrix_.rows >= resident_ / 2 && staged_bytes() <= usable_bytes();
  }

  /// The threads of a group take further packs once it has this many, which saves instructions for
  /// each entry. Long rows gain more from reading a whole line of the cache at each load.
  std::size_t usual_lanes() const {
    if (pack_bytes_ == 16) return mean_ <= tuning::spmm_short_mean ? 4 : 8;
    return mean_ <= tuning::spmm_short_mean ? 2 : pack_bytes_ / 2;
  }

  /// A small product takes narrow panels, to have more blocks.
  void cut_panels() {
    const bool is_small = matrix_.entries * packs_ < tuning::spmm_small_packs * resident_;
    const std::size_t most_count = width() == 1 ? 4 : 2;
    const std::size_t most_lanes = is_small           ? tuning::spmm_small_lanes
                                   : pack_bytes_ == 4 ? warp
                                                      : warp / 2;
    job_.panels = int(blocks_for(packs_, most_lanes * most_count));
    const std::size_t each = blocks_for(packs_, job_.panels);
    count_ = std::min(std::bit_ceil(blocks_for(each, usual_lanes())), most_count);
    job_.lanes = int(std::bit_ceil(blocks_for(each, count_)));
    job_.panels = int(blocks_for(packs_, job_.lanes * count_));
  }

  /// A row gets more groups while the GPU is half empty, or while each has more than `most`
  /// entries.
  std::size_t team(std::size_t most) const {
    std::size_t groups = 1;
    const std::size_t each = matrix_.rows * job_.panels * job_.lanes;
    while (groups * job_.lanes < warp &&
           (mean_ > most * groups || (mean_ > 2 * groups && 2 * groups * each < resident_)))
      groups *= 2;
    return groups * job_.lanes;
  }

  /// Plain CSR, whose longest row takes a team not much longer than its share of all the tiles
  /// would.
  bool is_direct() const {
    const abi::Csr& csr = matrix_.layout.csr;
    if (matrix_.is_hll() || csr.book != nullptr || csr.popular != nullptr) return false;
    const std::size_t of_row = matrix_.longest_row * job_.lanes / job_.team;
    const std::size_t of_tiles = std::max(std::size_t(csr.tile_items) * job_.lanes / threads,
                                          matrix_.entries * job_.panels * job_.lanes / resident_);
    return of_row <= 2 * of_tiles + tuning::spmm_decoding_steps;
  }

  Pass direct() const {
    return {{blocks_for(matrix_.rows * job_.team, threads) * job_.panels, threads},
            entry(direct_entries)};
  }

  Pass narrow() {
    count_ = packs_;
    job_.lanes = job_.panels = 1;
    job_.staged = matrix_.most_staged;
    Geometry geometry = with_tiles(threads);
    geometry.shared_bytes = std::max(geometry.shared_bytes, staged_bytes());
    geometry.most_shared_bytes = std::min<std::size_t>(
        std::size_t{tuning::spmm_narrow_bytes} * tuning::most_staged, usable_bytes());
    return {geometry, entry(narrow_entries)};
  }

  /// A block has as many rows as its sheet holds, while the GPU has blocks enough.
  Pass decoded() {
    const std::size_t line = std::min(matrix_.longest_row, mean_ + mean_ / 4 + 1);
    std::size_t team = this->team(tuning::spmm_sheet);
    while (team < warp && threads * line > tuning::spmm_sheet * team) team *= 2;
    std::size_t rows = threads / team;
    while (rows < threads && 2 * rows * line <= tuning::spmm_sheet &&
           rows * team < tuning::spmm_most_rounds * threads &&
           matrix_.rows * job_.panels * threads >= 2 * tuning::spmm_least_waves * rows * resident_)
      rows *= 2;
    job_.team = int(team);
    job_.rows_shift = std::countr_zero(rows);
    job_.line =
        int(std::min(matrix_.longest_row, tuning::spmm_sheet / rows) | 1);  // Odd, for the banks.
    job_.capacity = matrix_.is_hll() ? job_.line << job_.rows_shift : 0;
    return {with_tiles(rows), entry(decoded_entries)};
  }

  /// For the tiles, and then blocks of so many rows of HLL.
  Geometry with_tiles(std::size_t rows) {
    const std::size_t tiles = matrix_.layout.csr.tile_count;
    job_.has_tiles = tiles > 0;
    if (tiles > 0) job_.capacity = std::max(job_.capacity, tuning::tile_capacity);
    const std::size_t extra =
        std::max<std::size_t>(tiles > 0 ? 2 * (tuning::tile_capacity + 4) : 0, 8 * rows);
    return {(tiles + blocks_for(matrix_.places(), rows)) * job_.panels, threads,
            job_.capacity * (4 + size_of(matrix_.type)) + extra};
  }

  skeleton::SpmmJob& job_;
  const MatrixOperand& matrix_;
  const GpuProperties& gpu_;
  std::size_t bytes_;       ///< Of a row of X.
  std::size_t pack_bytes_;  ///< The widest load at which every such row is aligned.
  std::size_t packs_;
  std::size_t count_ = 1;  ///< Packs for each thread.
  std::size_t mean_;
  std::size_t resident_;  ///< Threads.
};

}  // namespace

Pass plan_spmm(skeleton::SpmmJob& job, const MatrixOperand& matrix, const GpuProperties& gpu) {
  return SpmmPlanner(job, matrix, gpu).plan();
}

}  // namespace kiln::detail
