#include "algebra/building.hpp"

#include <bit>

#include "families/spmv/host/state.hpp"
#include "runtime/fail.hpp"
#include "runtime/row_launch.hpp"

namespace kiln::detail {

using abi::i64;
using abi::u32;

/// A thread takes up to 16 entries, or one if the rows are too few to fill a GPU.
int lanes_for(std::size_t rows, std::size_t entries) {
  constexpr std::size_t many_entries = 1 << 18;
  const std::size_t each = entries < many_entries ? 1 : 16;
  return int(std::min<std::size_t>(std::bit_ceil(blocks_for(entries, rows * each)), 32));
}

DeviceVec<i64> new_counts(std::size_t count, Device device) {
  auto counts = DeviceVec<i64>::uninitialized(count + 1, device);
  counts.subview(count).fill(0);
  return counts;
}

std::size_t counts_to_offsets(DeviceVec<i64>& counts) {
  static const Kernel& scan = own_kernel("exclusive_scan_i64");
  const Argument arguments[] = {std::as_const(counts), i64{0}, counts};
  run_row(nullptr, scan, Arguments(arguments), false);
  return counts.subview(counts.size() - 1).to_host()[0];
}

template <class T>
SparseCore layout_of(DeviceCsr<T> a, std::size_t products) {
  const Pattern& pattern = *a.pattern();
  const View<const T> values = a.values();
  const Device device = pattern.offsets.device();
  DeviceScalar<u32> longest(device);
  for_each_index(device, pattern.rows, skeleton::FindLongestRow{rows_of(pattern), longest.data()});
  CsrArrays arrays;
  arrays.csr =
      plain_csr(pattern.rows, pattern.offsets.data(), true, pattern.columns.data(), values.data());
  arrays.cols = pattern.cols;
  arrays.entries = values.size();
  arrays.type = type_of<T>;
  arrays.longest_row = longest.to_host();
  QueueState& queue = default_queue(device);
  auto state = std::make_unique<SparseState>(
      products == 0 ? plain_layout(queue, arrays)
                    : choose_layout(queue, arrays, {.replaceable = true, .products = products},
                                    false, refinements_for(queue)),
      device);
  if (products == 0) {
    state->adopted_bytes = 8 * (a.rows() + 1) + (4 + sizeof(T)) * a.nnz();
    state->adopted = std::make_shared<DeviceCsr<T>>(std::move(a));
    state->count_bytes();
  }
  queue.wait();  // A product reads the structure without waiting for the kernel before it.
  return SparseCore(state.release());
}

void check_same_pattern(const char* caller, const char* name, const Pattern& first,
                        const Pattern& now) {
  if (&first == &now) return;
  const Device device = first.offsets.device();
  if (now.offsets.device() != device)
    fail(caller, ": '", name, "' is on ", now.offsets.device(), ", but was on ", device);
  const std::size_t entries = first.columns.size();
  if (first.rows == now.rows && first.cols == now.cols && entries == now.columns.size()) {
    DeviceScalar<u32> differ(device);
    for_each_index(device, std::max(first.rows, entries),
                   skeleton::ComparePatterns{rows_of(first), rows_of(now), i64(first.rows),
                                             i64(entries), differ.data()});
    if (differ.to_host() == 0) return;
  }
  fail(caller, ": the entries of '", name, "' do not lie where they did; start anew with it");
}

template SparseCore layout_of(DeviceCsr<float>, std::size_t);
template SparseCore layout_of(DeviceCsr<double>, std::size_t);

}  // namespace kiln::detail
