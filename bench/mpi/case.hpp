// The product and an iteration of CG across ranks, beside their peers.
#pragma once

#include <kiln/mpi.hpp>

#include "bench/record.hpp"

namespace kiln::bench {

struct RankSettings {
  Device device;
  double seconds = 1;
  bool is_weak = false;
  bool beside_one_process = false;
};

/// Collective. Each result is checked before it is timed.
std::vector<Record> time_on_ranks(const std::string& source, const RankSettings& settings);

/// One way to multiply by the vector that it was made for, or to solve for it with CG and Jacobi's
/// preconditioner.
struct Contender {
  std::string name;
  Work multiply;
  /// From x = 0, with no test but the count.
  std::function<void(int iterations)> solve;
  /// Of the last call, in this rank's rows.
  std::function<std::vector<double>()> result;
};

/// None if PETSc is not part of the build. x is this rank's share.
std::vector<Contender> petsc_contenders(const mpi::SparseMatrix<double>& matrix,
                                        const std::vector<double>& x);

}  // namespace kiln::bench
