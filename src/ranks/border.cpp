#include "ranks/border.hpp"

#include "ranks/matrix_steps.hpp"

namespace kiln::detail {

using abi::i32;
using abi::i64;

template <class T>
std::pair<DeviceCsr<T>, Border<T>> parted(const SplitCsr& a, double scale) {
  const Device device = a.device();
  const std::size_t rows = a.rows->count();
  const skeleton::PartedRows from{rows_of(a.local), i64(a.rows->below()), a.cols->on_device()};
  Unfilled<T> own(rows, device);
  DeviceVec<i64> numbers = new_counts(rows, device);
  for_each_index(device, rows,
                 skeleton::CountOwnColumns{from, own.to_count().offsets, numbers.data()});
  const skeleton::NewRows<T> to_own = own.to_fill();
  const std::size_t border_rows = counts_to_offsets(numbers);
  const std::size_t border_entries = a.local.nnz() - own.entries();
  auto listed = DeviceVec<i64>::uninitialized(border_rows, device);
  DeviceCsr<T> border = filled<T>(
      DeviceVec<i64>(border_rows + 1, i64(border_entries), device), a.cols->ghosts().size(),
      border_entries, [&](skeleton::NewRows<T> to_border) {
        for_each_row(
            {rows, a.local.nnz(), device},
            skeleton::PartRows<T>{from, scale, numbers.data(), to_own, to_border, listed.data()});
      });
  return {std::move(own).finished(a.cols->count()), {std::move(listed), std::move(border)}};
}

SplitCsr joined(const OwnPart& part, const Border<double>& border, SharedWindow rows,
                SharedWindow cols) {
  cols->require_narrow_places();
  const Device device = rows->device();
  DeviceVec<i32> numbers(rows->count(), -1, device);
  for_each_index(device, border.rows.size(),
                 skeleton::NumberBorderRows{border.rows.data(), numbers.data()});
  skeleton::SortedRows<double> own = rows_of(part.own);
  own.offsets += part.first_row;
  Entries whole =
      build_rows({rows->size(), part.own.nnz() + border.entries.nnz(), device}, cols->size(),
                 skeleton::JoinRows{own, rows_of(border.entries), numbers.data(), rows->on_device(),
                                    cols->on_device(), i64(cols->below()) - i64(part.first_col)});
  return {std::move(whole), std::move(rows), std::move(cols)};
}

template std::pair<DeviceCsr<float>, Border<float>> parted(const SplitCsr&, double);
template std::pair<DeviceCsr<double>, Border<double>> parted(const SplitCsr&, double);

}  // namespace kiln::detail
