// How a GPU shares out Y = A X.
#include <algorithm>
#include <bit>

#include "families/blocks/host/plan.hpp"
#include "families/spmv/host/storage.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;
constexpr std::size_t threads = tuning::spmm_threads;
constexpr std::size_t narrow_bytes = 32;

class SpmmPlanner {
 public:
  SpmmPlanner(skeleton::SpmmJob& job, const MatrixOperand& matrix, const GpuProperties& gpu)
      : job_(job),
        matrix_(matrix),
        gpu_(gpu),
        bytes_(job.columns * size_of(matrix.type)),
        is_aligned_((std::uintptr_t(job.x) | std::uintptr_t(job.y) | bytes_) % 16 == 0),
        packs_(is_aligned_ ? bytes_ / 16 : job.columns),
        mean_(blocks_for(matrix.entries, matrix.rows)),
        resident_(threads * tuning::spmm_blocks_per_sm * gpu.sm_count) {}

  Pass plan() {
    if (matrix_.family == &csr_lanes_family) return direct();
    const bool is_narrow = !matrix_.layout.fits_l2 && matrix_.is_hll() &&
                           matrix_.size == tuning::hack_size && is_aligned_ &&
                           bytes_ == narrow_bytes && staged_bytes() <= usable_bytes();
    return is_narrow ? narrow() : decoded();
  }

 private:
  std::size_t staged_bytes() const { return narrow_bytes * matrix_.most_staged; }
  std::size_t usable_bytes() const { return gpu_.shared_bytes - 4096; }

  /// For so many packs a thread. Unaligned blocks take four single elements.
  void cut_panels(std::size_t each) {
    if (!is_aligned_) each = 4;
    job_.lanes = std::min(int(std::bit_ceil(blocks_for(packs_, each))), tuning::spmm_most_lanes);
    job_.panels = int(blocks_for(packs_, job_.lanes * each));
  }

  /// A row gets more groups while the GPU is half empty, or while each has more than `most`
  /// entries.
  std::size_t team(std::size_t most) const {
    std::size_t groups = 1;
    const std::size_t each = matrix_.rows * job_.panels * job_.lanes;
    while (groups * job_.lanes < 32 &&
           (mean_ > most * groups || (mean_ > 2 * groups && 2 * groups * each < resident_)))
      groups *= 2;
    return groups * job_.lanes;
  }

  Pass direct() {
    const bool is_wide =
        packs_ >= 4UL * tuning::spmm_most_lanes && matrix_.entries * packs_ >= 32 * resident_;
    cut_panels(is_wide ? 4 : 2);
    job_.team = int(team(tuning::spmm_long_run));
    return {{blocks_for(matrix_.rows * job_.team, threads) * job_.panels, threads},
            !is_aligned_ ? "_direct"
            : is_wide    ? "_direct4"
                         : "_direct2"};
  }

  Pass narrow() {
    cut_panels(2);
    job_.staged = matrix_.most_staged;
    Geometry geometry = with_tiles(threads);
    geometry.shared_bytes = std::max(geometry.shared_bytes, staged_bytes());
    geometry.most_shared_bytes = std::min(narrow_bytes * tuning::most_staged, usable_bytes());
    return {geometry, "_narrow"};
  }

  /// A block has as many rows as its sheet holds, while the GPU has blocks enough.
  Pass decoded() {
    const bool is_wide = packs_ > tuning::spmm_most_lanes;
    cut_panels(is_wide ? 2 : 1);
    const std::size_t line = std::min(matrix_.longest_row, mean_ + mean_ / 4 + 1);
    std::size_t team = this->team(tuning::spmm_sheet);
    while (team < 32 && threads * line > tuning::spmm_sheet * team) team *= 2;
    std::size_t rows = threads / team;
    while (rows < threads && 2 * rows * line <= tuning::spmm_sheet && rows * team < 4 * threads &&
           matrix_.rows * job_.panels * threads >= 4 * rows * resident_)
      rows *= 2;
    job_.team = int(team);
    job_.rows_shift = std::countr_zero(rows);
    job_.line =
        int(std::min(matrix_.longest_row, tuning::spmm_sheet / rows) | 1);  // Odd, for the banks.
    job_.capacity = matrix_.is_hll() ? job_.line << job_.rows_shift : 0;
    return {with_tiles(rows), !is_aligned_ ? "_decoded" : is_wide ? "_decoded2" : "_decoded1"};
  }

  /// For the tiles, and then blocks of so many rows of HLL.
  Geometry with_tiles(std::size_t rows) {
    const std::size_t tiles = matrix_.layout.csr.tile_count;
    if (tiles > 0) job_.capacity = std::max(job_.capacity, tuning::tile_capacity);
    const std::size_t extra =
        std::max<std::size_t>(tiles > 0 ? 2 * tuning::tile_capacity + 4 : 0, 8 * rows);
    return {(tiles + blocks_for(matrix_.places(), rows)) * job_.panels, threads,
            job_.capacity * (4 + size_of(matrix_.type)) + extra};
  }

  skeleton::SpmmJob& job_;
  const MatrixOperand& matrix_;
  const GpuProperties& gpu_;
  std::size_t bytes_;  ///< Of a row of X.
  bool is_aligned_;
  std::size_t packs_;
  std::size_t mean_;
  std::size_t resident_;  ///< Threads.
};

}  // namespace

Pass plan_spmm(skeleton::SpmmJob& job, const MatrixOperand& matrix, const GpuProperties& gpu) {
  return SpmmPlanner(job, matrix, gpu).plan();
}

}  // namespace kiln::detail
