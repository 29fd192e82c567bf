// Sparse times sparse, row by row after Gustavson (1978). The symbolic phase finds each row's
// length, and the numeric phase its entries. So memory follows the result, not the count of terms.
//
// An entry adds its terms in the order of A's columns, and has the same bits on both back ends.
#pragma once

#include "algebra/building.hpp"
#include "algebra/product/run_steps.hpp"

namespace kiln::detail {

using skeleton::Runs;

/// How a GPU shares out the rows: see job.hpp.
struct ProductTiers {
  int ways = 0;                ///< Of the first tier, if it merges.
  int lanes = 0;               ///< Of its teams, if it hashes.
  int slots = 0;               ///< Of their tables.
  std::size_t wide_rows = 0;   ///< Those that the first tier hands on,
  std::size_t giant_rows = 0;  ///< and those that the second does.
};

/// What one product leaves for the next whose operands have the same patterns.
struct KnownProduct {
  std::shared_ptr<const Pattern> pattern;
  ProductTiers tiers;
  Runs runs{};
};

/// A B, unless it has more entries than `most`.
template <class T>
std::optional<DeviceCsr<T>> product_within(std::size_t most, const DeviceCsr<T>& a,
                                           const DeviceCsr<T>& b, KnownProduct* known = nullptr);

/// The same, for a B whose entries come in runs.
std::optional<DeviceCsr<double>> product_of_runs(std::size_t most, const DeviceCsr<double>& a,
                                                 const DeviceCsr<double>& b, Runs runs,
                                                 KnownProduct& known);

/// The numeric phase alone.
DeviceCsr<double> product_again(const KnownProduct& known, const DeviceCsr<double>& a,
                                const DeviceCsr<double>& b);

// The two phases on each back end.

void count_on_cpu(const Pattern& a, const Pattern& b, abi::i64* lengths);
template <class T>
void fill_on_cpu(const DeviceCsr<T>& a, const DeviceCsr<T>& b, skeleton::NewRows<T> to);
/// Both at once, into arrays whose size a sample suggests. It gives nothing if they prove too
/// small, or if there are several threads, which must know where their rows begin.
template <class T>
std::optional<DeviceCsr<T>> product_in_one_pass(std::size_t most, const DeviceCsr<T>& a,
                                                const DeviceCsr<T>& b);
/// For a result whose columns are known.
template <class T>
void refill_on_cpu(const DeviceCsr<T>& a, const DeviceCsr<T>& b, DeviceCsr<T>& result);

/// Null if it has more entries than `most`.
std::shared_ptr<const Pattern> pattern_by_runs(std::size_t most, const Pattern& a, const Pattern& b,
                                               Runs shape);
void refill_by_runs(const DeviceCsr<double>& a, const DeviceCsr<double>& b, Runs shape,
                    DeviceCsr<double>& result);

ProductTiers count_on_gpu(const Pattern& a, const Pattern& b, abi::i64* lengths);
template <class T>
void fill_on_gpu(const ProductTiers& tiers, const DeviceCsr<T>& a, const DeviceCsr<T>& b,
                 skeleton::NewRows<T> to);

}  // namespace kiln::detail
