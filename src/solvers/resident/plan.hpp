#pragma once

#include <optional>

#include "families/spmv/host/operand.hpp"
#include "solvers/resident/job.hpp"

namespace kiln::detail {

/// Deals the rows of a matrix to the SMs, for CG in one launch.
class ResidentCg {
 public:
  /// Nothing if the matrix does not fit on the chip.
  static std::optional<ResidentCg> plan(QueueState& queue, const MatrixOperand& matrix);

  /// Runs a pass on the job's vectors. False if the driver cannot have all blocks running at once.
  bool launch(QueueState& queue, skeleton::ResidentJob job) const;

 private:
  const MatrixOperand* matrix_ = nullptr;
  skeleton::resident::Layout layout_{};
  Buffer seats_, seat_numbers_, first_seats_, exchange_;
};

}  // namespace kiln::detail
