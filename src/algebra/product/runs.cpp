// See run_steps.hpp.
#include "algebra/product/plan.hpp"

namespace kiln::detail {
namespace {

using abi::i32;
using abi::i64;

/// An entry of zero for each run, in its first column over the divisor.
DeviceCsr<float> runs_of(const Pattern& pattern, int width, int divisor) {
  const Device device = pattern.offsets.device();
  const std::size_t runs = pattern.columns.size() / width;
  return filled<float>(DeviceVec<i64>::uninitialized(pattern.rows + 1, device),
                       pattern.cols / divisor, runs, [&](skeleton::NewRows<float> to) {
                         for_each_index(device, std::max(pattern.rows + 1, runs),
                                        skeleton::CollapseRuns{rows_of(pattern), i64(pattern.rows),
                                                               i64(runs), width, divisor, to});
                       });
}

}  // namespace

std::shared_ptr<const Pattern> pattern_by_runs(std::size_t most, const Pattern& a, const Pattern& b,
                                               Runs shape) {
  const Device device = b.offsets.device();
  const int width = shape.width;
  const std::optional<DeviceCsr<float>> runs =
      product_within(most / width, runs_of(a, shape.height, 1), runs_of(b, width, width));
  if (!runs) return nullptr;
  Pattern whole{a.rows, b.cols, DeviceVec<i64>::uninitialized(a.rows + 1, device),
                DeviceVec<i32>::uninitialized(runs->nnz() * width, device)};
  for_each_index(device, std::max(whole.rows + 1, runs->nnz()),
                 skeleton::ExpandRuns{rows_of(*runs), i64(whole.rows), i64(runs->nnz()), width,
                                      whole.offsets.data(), whole.columns.data()});
  return std::make_shared<Pattern>(std::move(whole));
}

void refill_by_runs(const DeviceCsr<double>& a, const DeviceCsr<double>& b, Runs shape,
                    DeviceCsr<double>& result) {
  const DeviceCsr<float> b_runs = runs_of(*b.pattern(), shape.width, shape.width);
  const DeviceCsr<float> result_runs = runs_of(*result.pattern(), shape.width, shape.width);
  for_each_row(
      *result.pattern(),
      skeleton::GatherRuns{rows_of(a), rows_of(b_runs), b.values().data(), rows_of(result_runs),
                           result.values().data(), shape.width, shape.height});
}

}  // namespace kiln::detail
