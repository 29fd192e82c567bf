// Building a matrix, and taking it apart.
#include "families/spmv/host/state.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

using abi::i32;

std::unique_ptr<SparseState> lay_out(QueueState& queue, const CsrArrays& arrays,
                                     const SparseOptions& options, bool borrow) {
  auto state = std::make_unique<SparseState>(
      options.tune ? tune_layout(queue, arrays, options, borrow)
                   : choose_layout(queue, arrays, options, borrow, refinements_for(queue)),
      queue.device());
  state->borrowed = borrow;
  queue.wait();  // The caller may now free the arrays, even if kiln did not allocate them.
  return state;
}

std::unique_ptr<SparseState> from_triplets(const Triplets& given, const SparseOptions& options) {
  check_options(options, given.values.type, false);
  QueueState& queue = default_queue(given.row_indices.device);
  Assembly assembly = assemble(queue, given, options);
  auto state = lay_out(queue, assembly.arrays, options, false);
  state->reordered = true;
  if (options.replaceable)
    state->gatherings = {std::make_shared<Gathering>(std::move(assembly.gathering))};
  state->count_bytes();
  return state;
}

/// The arrays have explicit values.
std::unique_ptr<SparseState> reassembled(QueueState& queue, const CsrArrays& arrays,
                                         bool transposes, const SparseOptions& options) {
  const Device device = queue.device();
  const std::size_t n = arrays.entries;
  const Buffer rows(n, sizeof(i32), device);
  const Buffer columns(n, sizeof(i32), device);
  run_step(queue, n, skeleton::RowsOfEntries{arrays.csr, data_of<i32>(rows)}, 64);
  run_step(queue, n, skeleton::CopyEntries{arrays.csr, data_of<i32>(columns), nullptr, false});
  Triplets given{arrays.rows(),
                 arrays.cols,
                 {rows.data(), n, Type::i32, device},
                 {columns.data(), n, Type::i32, device},
                 {const_cast<void*>(arrays.csr.values), n, arrays.type, device}};
  if (transposes) {
    std::swap(given.rows, given.cols);
    std::swap(given.row_indices, given.columns);
  }
  return from_triplets(given, options);
}

}  // namespace

SparseCore::SparseCore(const RawCsr& csr, Arrays arrays, Device device,
                       const SparseOptions& options) {
  const bool borrow = arrays == Arrays::borrowed;
  const bool merges = options.merge_duplicates;
  check_options(options, csr.values.type, borrow);
  if (borrow && merges)
    fail(
        "a borrowed matrix keeps its duplicates; construct a SparseMatrix from the view to merge "
        "them");
  QueueState& queue = default_queue(device);
  const CsrArrays checked = checked_csr(queue, csr, !borrow && !options.replaceable && !merges);
  state_ = (merges ? reassembled(queue, checked, false, options)
                   : lay_out(queue, checked, options, borrow))
               .release();
}

SparseCore::SparseCore(std::size_t rows, std::size_t cols, Range row_indices, Range columns,
                       Range values, const SparseOptions& options)
    : state_(from_triplets({rows, cols, row_indices, columns, values}, options).release()) {}

SparseCore& SparseCore::operator=(SparseCore&& other) noexcept {
  std::swap(state_, other.state_);
  return *this;
}

SparseCore::~SparseCore() { delete state_; }

SparseState& SparseCore::state() const { return alive(state_, "SparseMatrix"); }
std::size_t SparseCore::rows() const { return state().storage.operand.rows; }
std::size_t SparseCore::cols() const { return state().storage.operand.cols; }
std::size_t SparseCore::nnz() const { return state().storage.operand.entries; }
const SparseLayout& SparseCore::layout() const { return state().layout; }
Range SparseCore::operand() const {
  return {static_cast<Container*>(&state().storage.operand), 1, state().type, state().device};
}

SparseCore SparseCore::transposed(const SparseOptions& options) const {
  const SparseState& matrix = state();
  if (options.replaceable && matrix.has_lost_order() && nnz() > 0) {
    fail(
        "transposed: the first order of the entries was not kept; build the matrix with "
        "SparseOptions::replaceable");
  }
  QueueState& queue = default_queue(matrix.device);
  auto flipped =
      reassembled(queue, recover_csr(queue, matrix.storage.operand, matrix.type), true, options);
  if (options.replaceable) {
    flipped->gatherings.insert(flipped->gatherings.begin(), matrix.gatherings.begin(),
                               matrix.gatherings.end());
    flipped->count_bytes();
  }
  return SparseCore(flipped.release());
}

void SparseCore::download(std::int64_t* offsets, std::int32_t* columns, void* values) const {
  const Device device = state().device;
  const CsrArrays arrays =
      recover_csr(default_queue(device), state().storage.operand, state().type);
  detail::download({arrays.offsets.data(), rows() + 1, Type::i64, device}, offsets, rows() + 1);
  detail::download({arrays.columns.data(), nnz(), Type::i32, device}, columns, nnz());
  detail::download({arrays.values.data(), nnz(), state().type, device}, values, nnz());
}

}  // namespace kiln::detail
