// Making a DeviceCsr from other forms of a matrix, transposing it and scaling it.
#include <numeric>

#include "algebra/building.hpp"
#include "families/spmv/host/assembly.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

using abi::i32;
using abi::i64;

/// The arrays are their own, zero-based, with 64-bit offsets and explicit values. They may be
/// unsorted as yet.
template <class T>
DeviceCsr<T> adopted(CsrArrays arrays) {
  return {std::make_shared<Pattern>(
              Pattern{arrays.rows(), arrays.cols,
                      Adopt::vector<i64>(std::move(arrays.offsets), arrays.rows() + 1),
                      Adopt::vector<i32>(std::move(arrays.columns), arrays.entries)}),
          Adopt::vector<T>(std::move(arrays.values), arrays.entries)};
}

DeviceVec<i32> rows_of_entries(const Pattern& pattern) {
  auto rows = DeviceVec<i32>::uninitialized(pattern.columns.size(), pattern.offsets.device());
  for_each_row(pattern, skeleton::ListRows{rows_of(pattern), rows.data()});
  return rows;
}

template <class T>
DeviceCsr<T> sorted(DeviceCsr<T> a) {
  DeviceScalar<abi::u32> is_unsorted(a.device());
  for_each_row(*a.pattern(), skeleton::FindUnsorted{rows_of(a), is_unsorted.data()});
  if (is_unsorted.to_host() == 0) return a;
  const DeviceVec<i32> rows = rows_of_entries(*a.pattern());
  return adopted<T>(assemble(default_queue(a.device()),
                             {a.rows(), a.cols(), rows.view(), a.columns(), a.values()},
                             {.replaceable = true, .merge_duplicates = true})
                        .arrays);
}

template <class T>
DeviceCsr<T> copied(const RawCsr& raw, Device device) {
  QueueState& queue = default_queue(device);
  const CsrArrays given = checked_csr(queue, raw, false);
  auto offsets = DeviceVec<i64>::uninitialized(raw.rows + 1, device);
  run_step(queue, offsets.size(), skeleton::CopyOffsets{given.csr, offsets.data(), true});
  return filled<T>(std::move(offsets), raw.cols, given.entries, [&](skeleton::NewRows<T> to) {
    run_step(queue, given.entries,
             skeleton::CopyEntries{given.csr, to.columns, to.values, given.wide()});
  });
}

/// By a counting sort.
template <class T>
DeviceCsr<T> transposed_on_cpu(const DeviceCsr<T>& a) {
  const skeleton::SortedRows<T> from = rows_of(a);
  DeviceVec<i64> offsets(a.cols() + 1, a.device());
  // While the entries are placed, `next[j]` runs from the start of row j to that of row j + 1.
  i64* next = offsets.data() + 1;
  for (const i32 column : std::span(from.columns, a.nnz())) ++next[column];
  std::exclusive_scan(next, next + a.cols(), next, i64{0});
  return filled<T>(std::move(offsets), a.rows(), a.nnz(), [&](skeleton::NewRows<T> to) {
    for (i64 i = 0, rows = i64(a.rows()); i < rows; ++i) {
      const skeleton::EntryRange row = from.row(i);
      for (i64 e = row.begin; e < row.end; ++e) to.put(next[from.columns[e]]++, i, from.values[e]);
    }
  });
}

/// By a stable sort of the columns.
template <class T>
DeviceCsr<T> transposed_on_gpu(const DeviceCsr<T>& a) {
  const Device device = a.device();
  auto keys = DeviceVec<i32>::uninitialized(a.nnz(), device);
  auto places = DeviceVec<i64>::uninitialized(a.nnz(), device);
  const Range sorted_keys = keys.view();
  const Range indices = places.view();
  order(nullptr, {.caller = "transposed",
                  .keys = key_of(a.columns(), Order::ascending),
                  .sorted = {&sorted_keys, 1},
                  .indices = &indices});
  auto offsets = DeviceVec<i64>::uninitialized(a.cols() + 1, device);
  for_each_index(device, offsets.size(),
                 skeleton::OffsetsOfSorted{keys.data(), i64(a.nnz()), offsets.data()});
  keys = {};
  const DeviceVec<i32> rows = rows_of_entries(*a.pattern());
  return filled<T>(std::move(offsets), a.rows(), a.nnz(), [&](skeleton::NewRows<T> to) {
    for_each_index(
        device, a.nnz(),
        skeleton::GatherTransposed<T>{places.data(), rows.data(), a.values().data(), to});
  });
}

template <class T>
void scale_lines(DeviceCsr<T>& a, View<const T> factors, bool by_rows) {
  const char* caller = by_rows ? "scale_rows" : "scale_columns";
  if (const std::size_t wanted = by_rows ? a.rows() : a.cols(); factors.size() != wanted)
    fail(caller, ": there are ", factors.size(), " factors, but the matrix needs ", wanted);
  if (a.nnz() == 0) return;
  check_memory(caller, "factors", factors);
  if (factors.device() != a.device())
    fail(caller, ": the factors are on ", factors.device(), " but the matrix is on ", a.device(),
         "; copy them there first");
  if (overlap(factors, a.values())) fail(caller, ": the factors overlap the matrix's values");
  for_each_row(*a.pattern(),
               skeleton::ScaleLines<T>{rows_of(a), a.values().data(), factors.data(), by_rows});
}

}  // namespace

template <class T>
DeviceCsr<T> csr_of(const Argument& matrix) {
  QueueState& queue = default_queue(Access::raw(matrix).range.device);
  return sorted(adopted<T>(recover_csr(queue, operand_of(matrix), type_of<T>)));
}

template DeviceCsr<float> csr_of(const Argument&);
template DeviceCsr<double> csr_of(const Argument&);

}  // namespace kiln::detail

namespace kiln {

template <class T>
DeviceCsr<T>::DeviceCsr(const detail::RawCsr& csr, Device device)
    : DeviceCsr(detail::sorted(detail::copied<T>(csr, device))) {}

template <class T>
DeviceCsr<T>::DeviceCsr(const SparseMatrix<T>& matrix) : DeviceCsr(detail::csr_of<T>(matrix)) {}

template <class T>
const std::shared_ptr<const detail::Pattern>& DeviceCsr<T>::pattern() const {
  detail::alive(pattern_.get(), "DeviceCsr");
  return pattern_;
}

template <class T>
DeviceCsr<T> DeviceCsr<T>::transposed() const {
  return device() == Device::cpu() ? detail::transposed_on_cpu(*this)
                                   : detail::transposed_on_gpu(*this);
}

template <class T>
void DeviceCsr<T>::scale_rows(View<const T> factors) {
  detail::scale_lines(*this, factors, true);
}

template <class T>
void DeviceCsr<T>::scale_columns(View<const T> factors) {
  detail::scale_lines(*this, factors, false);
}

template class DeviceCsr<float>;
template class DeviceCsr<double>;

}  // namespace kiln
