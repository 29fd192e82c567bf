// Checks the arguments of kiln/blocks.hpp.
#include <bit>
#include <kiln/blocks.hpp>

#include "families/blocks/host/plan.hpp"
#include "families/spmv/host/choice.hpp"
#include "runtime/fail.hpp"
#include "runtime/step.hpp"

namespace kiln::detail {
namespace {

constexpr std::size_t most_vectors = std::size_t{1} << 24;

struct Named {
  const char* name;
  Range range;
};

QueueState& begin(Queue* queue, const char* caller, std::initializer_list<Named> read,
                  const Named& written) {
  const Device device = written.range.device;
  check_memory(caller, written.name, written.range);
  for (const auto& [name, range] : read) {
    check_memory(caller, name, range);
    if (range.size > 0 && range.device != device)
      fail(caller, ": '", name, "' is on ", range.device, " but '", written.name, "' is on ",
           device, "; copy it there first");
    if (overlap(range, written.range))
      fail(caller, ": '", written.name, "' overlaps '", name, "'; it must be separate");
  }
  QueueState& on = queue_on(queue, device, caller);
  for (const Named& named : read) on.note(named.range, Use::read);
  on.note(written.range, Use::write);
  return on;
}

skeleton::VectorBlock block_of(const char* caller, const Range& block, const Range& w,
                               const Range& h) {
  if (h.size > most_vectors)
    fail(caller, ": a block has at most ", most_vectors, " vectors, not ", h.size);
  if (block.size != h.size * w.size) {
    fail(caller, ": the block has ", block.size, " elements, but ", h.size, " vectors of ", w.size,
         " need ", h.size * w.size);
  }
  return {block.data, abi::i64(w.size), abi::i64(w.size), nullptr, int(h.size)};
}

}  // namespace

std::size_t spmm_length(const Argument& matrix, std::size_t length, std::size_t columns) {
  const MatrixOperand& operand = operand_of(matrix);
  if (columns > most_vectors)
    fail("spmm: a block has at most ", most_vectors, " columns, not ", columns);
  if (length != operand.cols * columns) {
    fail("spmm: 'x' has ", length, " elements, but ", operand.cols, " rows of ", columns,
         " columns need ", operand.cols * columns);
  }
  return operand.rows * columns;
}

void multiply_block(Queue* queue, const Argument& matrix, Range x, std::size_t columns, Range y) {
  if (const std::size_t wanted = spmm_length(matrix, x.size, columns); y.size != wanted)
    fail("spmm: 'y' has ", y.size, " elements but needs ", wanted);
  if (y.size == 0) return;
  if (const Device device = Access::raw(matrix).range.device; device != y.device)
    fail("spmm: 'y' is on ", y.device, " but the matrix is on ", device, "; copy it there first");
  QueueState& on = begin(queue, "spmm", {{"x", x}}, {"y", y});
  if (columns == 1) return multiply_vector(queue, matrix, x, y);
  operand_of(matrix).note(on, Use::read);
  skeleton::SpmmJob job{};
  job.x = x.data;
  job.y = y.data;
  job.columns = int(columns);
  launch_spmm(on, operand_of(matrix), job);
}

void dot_block(Queue* queue, Range block, Range w, Range h) {
  skeleton::DotsJob job{};
  job.block = block_of("block_dot", block, w, h);
  job.w = w.data;
  job.h = h.data;
  if (h.size == 0) return;
  launch_dots(begin(queue, "block_dot", {{"block", block}, {"w", w}}, {"h", h}), h.type, job);
}

void add_block(Queue* queue, const Argument& alpha, Range block, Range h, Range w) {
  const RawArgument& raw = Access::raw(alpha);
  Range scalar = raw.range;
  scalar.size = raw.kind == ArgumentKind::value ? 0 : 1;
  skeleton::CombinationJob job{};
  job.block = block_of("block_axpy", block, w, h);
  job.h = h.data;
  job.alpha_on_device = scalar.data;
  job.alpha = w.type == Type::f64 ? std::bit_cast<double>(raw.bits)
                                  : std::bit_cast<float>(abi::u32(raw.bits));
  job.base = job.out = w.data;
  if (block.size == 0) return;
  QueueState& on =
      begin(queue, "block_axpy", {{"alpha", scalar}, {"block", block}, {"h", h}}, {"w", w});
  on.note(w, Use::read);
  launch_combination(on, w.type, job);
}

}  // namespace kiln::detail
