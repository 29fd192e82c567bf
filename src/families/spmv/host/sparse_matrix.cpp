#include <kiln/sparse_matrix.hpp>

#include "families/spmv/host/choice.hpp"
#include "runtime/basic_steps.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {

struct SparseState : Chosen {
  Device device;
  Type type = Type::f64;
  bool borrowed = false;
  bool reordered = false;  ///< The entries are not in the caller's order.
  Buffer order;            ///< If kept: where in the caller's values each entry is.
  Buffer offsets;          ///< Of an HLL matrix, once its values have been replaced.

  void count_bytes() { layout.bytes = storage.bytes() + order.bytes() + offsets.bytes(); }
};

namespace {

using abi::i32;
using abi::i64;

std::unique_ptr<SparseState> lay_out(QueueState& queue, const CsrArrays& arrays,
                                     const SparseOptions& options, bool borrow) {
  auto state = std::make_unique<SparseState>();
  static_cast<Chosen&>(*state) =
      (options.tune ? tune_layout : choose_layout)(queue, arrays, options, borrow);
  state->device = queue.device();
  state->type = arrays.type;
  state->borrowed = borrow;
  state->count_bytes();
  queue.wait();  // The caller may now free the arrays, even if kiln did not allocate them.
  return state;
}

std::unique_ptr<SparseState> from_triplets(std::size_t rows, std::size_t cols, Range row_indices,
                                           Range columns, Range values,
                                           const SparseOptions& options) {
  check_options(options, values.type, false);
  QueueState& queue = default_queue(row_indices.device);
  Buffer order;
  auto state = lay_out(
      queue,
      csr_of_triplets(queue, rows, cols, row_indices, columns, values, !options.replaceable, order),
      options, false);
  state->reordered = true;
  if (options.replaceable) state->order = std::move(order);
  state->count_bytes();
  return state;
}

void check_replacement(const SparseState& matrix, const Range& values) {
  const MatrixOperand& operand = matrix.storage.operand;
  if (matrix.borrowed)
    fail("replace_values: the matrix borrows its values; write to that array instead");
  if (values.size != operand.entries)
    fail("replace_values: the matrix has ", operand.entries, " entries, not ", values.size);
  if (values.size == 0) return;
  check_memory("replace_values", "values", values);
  if (values.device != matrix.device)
    fail("replace_values: the values are on ", values.device, " but the matrix is on ",
         matrix.device, "; copy them there first");
  const bool only_ones = operand.layout.values == nullptr && operand.layout.csr.values == nullptr;
  if (only_ones || (matrix.reordered && matrix.order.bytes() == 0)) {
    fail("replace_values: ",
         only_ones ? "the matrix holds only ones and stores no values"
                   : "the first order of the entries was not kept",
         "; build it with SparseOptions::replaceable");
  }
}

}  // namespace

SparseCore::SparseCore(const RawCsr& csr, Arrays arrays, Device device,
                       const SparseOptions& options) {
  const bool borrow = arrays == Arrays::borrowed;
  check_options(options, csr.values.type, borrow);
  QueueState& queue = default_queue(device);
  state_ = lay_out(queue, checked_csr(queue, csr, !borrow && !options.replaceable), options, borrow)
               .release();
}

SparseCore::SparseCore(std::size_t rows, std::size_t cols, Range row_indices, Range columns,
                       Range values, const SparseOptions& options)
    : state_(from_triplets(rows, cols, row_indices, columns, values, options).release()) {}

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

void SparseCore::replace_values(Queue* queue, Range values) {
  SparseState& matrix = state();
  const MatrixOperand& operand = matrix.storage.operand;
  check_replacement(matrix, values);
  if (values.size == 0) return;
  QueueState& on = queue_on(queue, matrix.device, "replace_values");
  const bool wide = matrix.type == Type::f64;
  const bool is_hll = operand.is_hll();
  void* csr_values = const_cast<void*>(operand.layout.csr.values);
  if (is_hll && matrix.offsets.bytes() == 0) {
    matrix.offsets = recover_offsets(default_queue(matrix.device), operand);
    matrix.count_bytes();
  }
  on.note(values, Use::read);
  operand.note(on, Use::write);
  on.note(matrix.order.data(), Use::read);
  on.note(matrix.offsets.data(), Use::read);
  if (matrix.reordered) {
    void* sorted = is_hll ? on.scratch(Area::work, values.bytes()).data() : csr_values;
    run_step(on, values.size,
             skeleton::Permute{sorted, values.data, data_of<i64>(matrix.order), wide});
    values.data = sorted;
  }
  static_assert(abi::ValueCoding::plain == abi::ValueCoding{});
  if (const abi::Codebook* book = is_hll ? operand.layout.book : operand.layout.csr.book)
    set_bytes(on, const_cast<abi::ValueCoding*>(&book->coding), 0, sizeof book->coding);
  if (is_hll)
    fill_hll(on, operand,
             plain_csr(operand.rows, matrix.offsets.data(), true, nullptr, values.data), wide,
             false);
  else copy_bytes(on, csr_values, values.data, values.bytes());
}

SparseCore SparseCore::transposed(const SparseOptions& options) const {
  const SparseState& matrix = state();
  const Device device = matrix.device;
  const std::size_t n = nnz();
  if (options.replaceable && matrix.reordered && matrix.order.bytes() == 0 && n > 0) {
    fail(
        "transposed: the first order of the entries was not kept; build the matrix with "
        "SparseOptions::replaceable");
  }
  QueueState& queue = default_queue(device);
  const CsrArrays arrays = recover_csr(queue, matrix.storage.operand, matrix.type);
  const Buffer row_indices(n, sizeof(i32), device);
  run_step(queue, n, skeleton::RowsOfEntries{arrays.csr, data_of<i32>(row_indices)}, 64);
  auto flipped = from_triplets(cols(), rows(), {arrays.columns.data(), n, Type::i32, device},
                               {row_indices.data(), n, Type::i32, device},
                               {arrays.values.data(), n, matrix.type, device}, options);
  if (options.replaceable && matrix.reordered) {
    i64* order = data_of<i64>(flipped->order);
    run_step(queue, n, skeleton::Permute{order, matrix.order.data(), order, true});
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
