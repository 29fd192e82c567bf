// Estimates the time of a product on a GPU, for each kernel that could run it.
//
// A term counts the use of one resource on the busiest SM. The time is that of the launch, plus the
// root of the sum of the squared times of the others: near the slowest, and more where several are
// close. bench/study/fit_costs.py fits the weights.
#pragma once

#include <array>

#include "families/spmv/host/profile.hpp"

namespace kiln::detail {

enum class ProductKernel : std::uint8_t { csr_lanes, csr_balanced, hll, hll_staged };

struct CostTerms {
  double launch = 1;
  double chain = 0;         ///< The batches of loads for which the slowest thread waits in turn,
  double memory_chain = 0;  ///< and those of them that miss L2.
  double bytes = 0;
  double memory_bytes = 0;
  double warps = 0;
  double steps = 0;      ///< Batches of loads, of whole warps.
  double gathers = 0;    ///< Lines of x that are asked of L1,
  double misses = 0;     ///< and sectors of it that are asked of L2.
  double irregular = 0;  ///< Entries that are read at a stride, or from HLL's overflow.
  double joins = 0;      ///< Steps that add up the threads of a row.
};

struct Estimate {
  ProductKernel kernel;
  int threads;  ///< For each row; 0 for balanced CSR.
  CostTerms terms;

  double microseconds() const;
};

/// What the model knows of a matrix in HLL.
struct HllProfile {
  std::size_t bytes;
  std::size_t padded_entries;
  std::size_t overflow_entries;
  std::size_t widest_hack;
  std::size_t gathers;  ///< The scattered entries; or the staged columns, if there are any.
  bool is_staged;
};

struct CostModel {
  std::size_t rows, cols, entries, longest_row;
  std::size_t value_bytes;   ///< Of an element of x,
  std::size_t stored_bytes;  ///< of an entry's value,
  std::size_t coded_bytes;   ///< and of its code, in the kernels that read codes.
  RowProfile profile;
  std::size_t sm_count;
  std::size_t l2_bytes;

  /// `scattered` is the share of the entries whose column is far from that in the row before.
  Estimate csr_lanes(int lanes, double scattered) const;
  Estimate csr_balanced() const;
  Estimate hll(const HllProfile& layout, int threads) const;
};

/// As "kernel=2;launch=1;...", for the fit.
KILN_API std::string describe(const Estimate& estimate);

}  // namespace kiln::detail
