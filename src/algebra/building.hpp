// What set-up code builds matrices with. It names no queue, so it comes after all earlier work.
#pragma once

#include <kiln/device_csr.hpp>

#include "algebra/steps.hpp"
#include "runtime/step.hpp"

namespace kiln::detail {

inline skeleton::SortedPattern rows_of(const Pattern& pattern) {
  return {pattern.offsets.data(), pattern.columns.data()};
}
template <class T>
skeleton::SortedRows<T> rows_of(const DeviceCsr<T>& a) {
  return {rows_of(*a.pattern()), a.values().data()};
}

/// Calls `step(i)` for each i below `count`. See `run_step`.
template <class Step>
void for_each_index(Device device, std::size_t count, const Step& step, std::size_t cost = 16) {
  run_step(default_queue(device), count, step, cost);
}

/// The threads of a GPU's team, for rows of this mean length.
int lanes_for(std::size_t rows, std::size_t entries);

/// The rows that a row step runs on. The entries need only be an estimate.
struct RowRange {
  RowRange(std::size_t row_count, std::size_t entry_count, Device on)
      : rows(row_count), entries(entry_count), device(on) {}
  RowRange(const Pattern& a) : RowRange(a.rows, a.columns.size(), a.offsets.device()) {}

  std::size_t rows;
  std::size_t entries;
  Device device;
};

/// Calls `step(i, team)` for each row i, in any order. A step with the member `needs_no_team`
/// gets teams of one.
template <class Step>
void for_each_row(const RowRange& range, const Step& step) {
  QueueState& queue = default_queue(range.device);
  const auto rows = abi::i64(range.rows);
  if (rows == 0) return;
  if (queue.gpu() != nullptr) {
    constexpr int threads = 256;
    static const Kernel kernel{
        .name = Step::name, .parameters = {}, .code = {.image = steps_image()}};
    const int lanes = requires { Step::needs_no_team; } ? 1 : lanes_for(range.rows, range.entries);
    return launch(queue, kernel, {{blocks_for(rows * lanes, threads), threads}}, step, rows, lanes);
  }
  const int threads = threads_for(16 * (range.rows + range.entries));
  on_each_thread(threads, [&](abi::i64 thread) {
    const Step own = step;  // No store of the step's can then alias its members.
    const abi::i64 end = rows * (thread + 1) / threads;
    for (abi::i64 i = rows * thread / threads; i < end; ++i)
      own(i, skeleton::RowTeam(threads == 1));
  });
}

/// Room for so many counts, and a zero behind them.
DeviceVec<abi::i64> new_counts(std::size_t count, Device device);
/// Replaces each count by the sum of those before it. Waits, and gives the total.
std::size_t counts_to_offsets(DeviceVec<abi::i64>& counts);

/// Lets `fill(to)` write the entries of a matrix whose offsets are known.
template <class T, class Fill>
DeviceCsr<T> filled(DeviceVec<abi::i64> offsets, std::size_t cols, std::size_t entries, Fill fill) {
  const Device device = offsets.device();
  const std::size_t rows = offsets.size() - 1;
  auto columns = DeviceVec<abi::i32>::uninitialized(entries, device);
  auto values = DeviceVec<T>::uninitialized(entries, device);
  fill(skeleton::NewRows<T>{offsets.data(), columns.data(), values.data(), false});
  return {std::make_shared<Pattern>(Pattern{rows, cols, std::move(offsets), std::move(columns)}),
          std::move(values)};
}

/// A matrix on its way: a step first counts each row's entries, and then writes them.
template <class T>
class Unfilled {
 public:
  Unfilled(std::size_t rows, Device device) : offsets_(new_counts(rows, device)) {}

  skeleton::NewRows<T> to_count() { return {offsets_.data(), nullptr, nullptr, true}; }
  /// It waits for the counts.
  skeleton::NewRows<T> to_fill() {
    const std::size_t entries = counts_to_offsets(offsets_);
    columns_ = DeviceVec<abi::i32>::uninitialized(entries, offsets_.device());
    values_ = DeviceVec<T>::uninitialized(entries, offsets_.device());
    return {offsets_.data(), columns_.data(), values_.data(), false};
  }
  std::size_t entries() const { return columns_.size(); }
  DeviceCsr<T> finished(std::size_t cols) && {
    const std::size_t rows = offsets_.size() - 1;
    return {
        std::make_shared<Pattern>(Pattern{rows, cols, std::move(offsets_), std::move(columns_)}),
        std::move(values_)};
  }

 private:
  DeviceVec<abi::i64> offsets_;
  DeviceVec<abi::i32> columns_;
  DeviceVec<T> values_;
};

/// The matrix that a row step writes to its member `to`, with a row for each of the range's.
template <class Step>
auto build_rows(const RowRange& range, std::size_t cols, Step step) {
  Unfilled<std::remove_pointer_t<decltype(step.to.values)>> matrix(range.rows, range.device);
  step.to = matrix.to_count();
  for_each_row(range, step);
  step.to = matrix.to_fill();
  for_each_row(range, step);
  return std::move(matrix).finished(cols);
}

/// factor * from, in another type. One of the two is double.
template <class To, class From>
DeviceVec<To> converted(View<const From> from, double factor = 1) {
  auto to = DeviceVec<To>::uninitialized(from.size(), from.device());
  if constexpr (Same<To, double>) {
    for_each_index(from.device(), from.size(),
                   skeleton::ConvertToDouble<From>{from.data(), factor, to.data()});
  } else {
    for_each_index(from.device(), from.size(),
                   skeleton::ConvertFromDouble<To>{from.data(), factor, to.data()});
  }
  return to;
}
template <class To, class From>
DeviceCsr<To> converted(DeviceCsr<From> a) {
  if constexpr (Same<To, From>) return a;
  else return {a.pattern(), converted<To, From>(a.values())};
}

/// The entries of a SparseMatrix of T.
template <class T>
KILN_API DeviceCsr<T> csr_of(const Argument& matrix);

/// As `SparseOptions::products`. With 0 it takes the arrays over as they are.
template <class T>
KILN_API SparseCore layout_of(DeviceCsr<T> a, std::size_t products);

/// Throws unless the two are alike.
void check_same_pattern(const char* caller, const char* name, const Pattern& first,
                        const Pattern& now);

}  // namespace kiln::detail
