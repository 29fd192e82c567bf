// Reading and changing the values of a matrix that is already laid out.
#include "families/spmv/host/state.hpp"
#include "families/spmv/host/value_steps.hpp"
#include "runtime/fail.hpp"
#include "runtime/row_launch.hpp"

namespace kiln::detail {
namespace {

void check_vector(const char* caller, const char* name, const SparseState& matrix,
                  const Range& vector) {
  check_memory(caller, name, vector);
  if (vector.device != matrix.device)
    fail(caller, ": the ", name, " are on ", vector.device, " but the matrix is on ", matrix.device,
         "; copy them there first");
}

void check_writable(const char* caller, const SparseState& matrix) {
  const abi::Matrix& layout = matrix.storage.operand.layout;
  if (matrix.borrowed) fail(caller, ": the matrix borrows its values; write to that array instead");
  if (matrix.storage.operand.entries > 0 && layout.values == nullptr &&
      layout.csr.values == nullptr)
    fail(caller,
         ": the matrix holds only ones and stores no values; build it with "
         "SparseOptions::replaceable");
}

/// The array that may be coded. HLL's overflow never is.
struct MainValues {
  void* data;
  const abi::Codebook* book;

  explicit MainValues(const MatrixOperand& matrix)
      : data(const_cast<void*>(matrix.is_hll() ? matrix.layout.values : matrix.layout.csr.values)),
        book(matrix.is_hll() ? matrix.layout.book : matrix.layout.csr.book) {}

  void mark_plain(QueueState& queue) const {
    static_assert(abi::ValueCoding::plain == abi::ValueCoding{});
    if (book != nullptr)
      set_bytes(queue, const_cast<abi::ValueCoding*>(&book->coding), 0, sizeof book->coding);
  }
};

/// The values in the order of CSR. They end in `last` if there is a gathering and that is set.
std::shared_ptr<const void> gathered(QueueState& queue, const SparseState& matrix,
                                     const void* values, void* last) {
  const std::size_t stages = matrix.gatherings.size();
  const std::size_t bytes =
      stages > 0 ? matrix.gatherings.front()->entries * size_of(matrix.type) : 0;
  const std::size_t rooms = std::min<std::size_t>(stages - (last != nullptr && stages > 0), 2);
  const auto scratch = rooms > 0 ? queue.scratch(Area::work, rooms * bytes) : nullptr;
  for (std::size_t k = 0; k < stages; ++k) {
    void* to = k + 1 == stages && last != nullptr ? last : scratch.get() + k % 2 * bytes;
    matrix.gatherings[k]->run(queue, to, values, matrix.type);
    values = to;
  }
  return {scratch, values};
}

}  // namespace

void SparseCore::replace_values(Queue* queue, Range values) {
  SparseState& matrix = state();
  const MatrixOperand& operand = matrix.storage.operand;
  check_writable("replace_values", matrix);
  if (matrix.has_lost_order() && values.size + operand.entries > 0) {
    fail(
        "replace_values: the first order of the entries was not kept; build it with "
        "SparseOptions::replaceable");
  }
  const std::size_t given = matrix.gatherings.empty() ? nnz() : matrix.gatherings.front()->given;
  if (values.size != given)
    fail("replace_values: the matrix ", given == nnz() ? "has " : "was built from ", given,
         " entries, not ", values.size);
  if (operand.entries == 0) return;
  check_vector("replace_values", "values", matrix, values);
  QueueState& on = queue_on(queue, matrix.device, "replace_values");
  if (operand.is_hll() && matrix.offsets.bytes() == 0) {
    matrix.offsets = recover_offsets(default_queue(matrix.device), operand);
    matrix.count_bytes();
  }
  on.note(values, Use::read);
  operand.note(on, Use::write);
  on.note(matrix.offsets.data(), Use::read);
  const MainValues main(operand);
  const auto held = gathered(on, matrix, values.data, operand.is_hll() ? nullptr : main.data);
  const void* sorted = held.get();
  main.mark_plain(on);
  if (operand.is_hll())
    fill_hll(on, operand, plain_csr(operand.rows, matrix.offsets.data(), true, nullptr, sorted),
             matrix.type == Type::f64, false);
  else if (sorted != main.data) copy_bytes(on, main.data, sorted, nnz() * size_of(matrix.type));
}

void SparseCore::scale(Queue* queue, Side side, Range factors) {
  const SparseState& matrix = state();
  const MatrixOperand& operand = matrix.storage.operand;
  const bool by_rows = side == Side::rows;
  const char* caller = by_rows ? "scale_rows" : "scale_columns";
  check_writable(caller, matrix);
  if (const std::size_t wanted = by_rows ? rows() : cols(); factors.size != wanted)
    fail(caller, ": there are ", factors.size, " factors, but the matrix needs ", wanted);
  if (operand.entries == 0) return;
  check_vector(caller, "factors", matrix, factors);
  QueueState& on = queue_on(queue, matrix.device, caller);
  on.note(factors, Use::read);
  operand.note(on, Use::write);
  const bool wide = matrix.type == Type::f64;
  if (const MainValues main(operand); main.book != nullptr) {
    const std::size_t bytes = matrix.storage.slots * size_of(matrix.type);
    const auto scratch = on.scratch(Area::work, bytes);
    void* plain = scratch.get();
    run_step(on, matrix.storage.slots, skeleton::DecodeValues{main.data, main.book, wide, plain});
    copy_bytes(on, main.data, plain, bytes);
    main.mark_plain(on);
  }
  run_step(on, operand.places() + (operand.is_hll() ? operand.overflow_entries : operand.entries),
           skeleton::ScaleValues{operand.layout, factors.data, by_rows, wide}, 64);
}

/// The row gives an element for each matrix row, so those of a tall matrix go to scratch.
void SparseCore::diagonal(Queue* queue, Range to) const {
  const SparseState& matrix = state();
  if (const std::size_t wanted = std::min(rows(), cols()); to.size != wanted)
    fail("diagonal: the output has ", to.size, " elements but needs ", wanted);
  if (to.size == 0) return;
  check_vector("diagonal", "results", matrix, to);
  QueueState& on = queue_on(queue, matrix.device, "diagonal");
  Range all{to.data, rows(), to.type, to.device};
  const auto scratch = rows() > to.size ? on.scratch(Area::work, all.bytes()) : nullptr;
  if (scratch) all.data = scratch.get();
  on.note(to, Use::write);
  Arguments arguments;
  arguments.push_back({ArgumentKind::matrix, operand()});
  arguments.push_back({ArgumentKind::write, all});
  run_row(queue, own_kernel(text_of("diagonal_", matrix.type, "_any_layout")), arguments, false);
  if (all.data != to.data) copy_bytes(on, to.data, all.data, to.bytes());
}

}  // namespace kiln::detail
