// Converting between CSR and HLL on a device.
#include <algorithm>
#include <bit>
#include <limits>

#include "families/spmv/host/hll_steps.hpp"
#include "families/spmv/host/storage.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;
using abi::i32;
using abi::i64;

std::size_t cost_per_row(std::size_t entries, std::size_t rows) {
  return 16 + 16 * entries / (rows + 1);
}

}  // namespace

i64 longest_lane(const QueueState& queue, const CsrArrays& arrays) {
  const std::size_t mean = arrays.entries / std::max<std::size_t>(arrays.rows(), 1);
  const std::size_t least =
      queue.gpu() != nullptr ? tuning::gpu_least_overflow : tuning::cpu_least_overflow;
  return i64(std::clamp<std::size_t>(tuning::hll_overflow_factor * mean, least, abi::absent - 1));
}

HllPlan::HllPlan(QueueState& queue, const CsrArrays& arrays, int hack_size, bool for_gpu,
                 Clusters clusters)
    : queue_(queue),
      arrays_(arrays),
      hack_size_(hack_size),
      hack_count_(blocks_for(arrays.rows(), hack_size)),
      clusters_(std::move(clusters)) {
  const Device device = queue.device();
  const std::size_t windows = blocks_for(arrays.rows(), tuning::hll_window);
  const std::size_t padded_rows = windows * tuning::hll_window;
  const Buffer lengths(padded_rows, sizeof(abi::u16), device);
  const Buffer sorts(windows, sizeof(bool), device);
  const Buffer shapes(hack_count_ * hack_size, sizeof(skeleton::RowShape), device);
  lanes_ = Buffer(padded_rows, sizeof(abi::Lane), device);
  hacks_ = Buffer(hack_count_, sizeof(abi::Hack), device);
  extents_ = Buffer(hack_count_, sizeof(skeleton::Extent), device);

  auto* lanes = data_of<abi::Lane>(lanes_);
  auto* extents = data_of<skeleton::Extent>(extents_);
  layout_.hacks = data_of<abi::Hack>(hacks_);
  layout_.lanes = lanes;
  layout_.order = data_of<i32>(clusters_.order);
  layout_.stages = data_of<abi::u32>(clusters_.stages);
  layout_.staged = data_of<i32>(clusters_.staged);
  layout_.hack_count = i64(hack_count_);
  layout_.threads_per_row = 1;
  layout_.hack_shift = abi::u8(std::countr_zero(unsigned(hack_size)));
  run_step(queue, padded_rows,
           skeleton::MeasureRows{arrays.csr, layout_.order, longest_lane(queue, arrays),
                                 data_of<abi::u16>(lengths)});
  run_step(queue, windows,
           skeleton::JudgeWindows{data_of<abi::u16>(lengths), hack_size, data_of<bool>(sorts)},
           1024);
  run_step(queue, padded_rows,
           skeleton::PlaceRows{data_of<abi::u16>(lengths), data_of<bool>(sorts), lanes}, 64);
  run_step(queue, hack_count_ * hack_size,
           skeleton::ShapeRows{arrays.csr, layout_, data_of<skeleton::RowShape>(shapes)},
           cost_per_row(arrays.entries, arrays.rows()));
  run_step(queue, hack_count_,
           skeleton::ShapeHacks{arrays.csr, layout_, data_of<skeleton::RowShape>(shapes), hack_size,
                                for_gpu, extents},
           512);
  total_ = prefix_sums(queue, extents, hack_count_);
}

std::size_t HllPlan::bytes() const {
  const std::size_t value = arrays_.csr.values != nullptr ? size_of(arrays_.type) : 0;
  return clusters_.order.bytes() + clusters_.stages.bytes() + clusters_.staged.bytes() +
         lanes_.bytes() + hacks_.bytes() + padded_entries() * value +
         total_.index_units * abi::index_unit + total_.overflow_rows * 12 +
         overflow_entries() * (4 + value);
}

Storage HllPlan::fill() && {
  if (std::max(total_.slots, total_.index_units) > i64{std::numeric_limits<abi::u32>::max()}) {
    fail("the matrix is too large for HLL with hacks of ", hack_size_,
         "; use a larger hack size, or CSR");
  }
  const Device device = queue_.device();
  const std::size_t value = arrays_.csr.values != nullptr ? size_of(arrays_.type) : 0;
  Storage storage(arrays_);
  storage.operand.family = &hll_family;
  storage.operand.size = hack_size_;
  storage.operand.overflow_entries = overflow_entries();
  storage.operand.most_staged = clusters_.most;
  storage.slots = padded_entries();
  abi::Matrix& hll = storage.operand.layout = layout_;
  for (Buffer* buffer : {&hacks_, &lanes_, &clusters_.order, &clusters_.stages, &clusters_.staged})
    storage.keep<void>(std::move(*buffer));
  auto* overflow_rows = storage.keep<i32>(Buffer(total_.overflow_rows, sizeof(i32), device));
  auto* overflow_offsets = storage.keep<i64>(Buffer(total_.overflow_rows + 1, sizeof(i64), device));
  hll.indices = storage.keep<abi::u8>(Buffer(total_.index_units, abi::index_unit, device));
  hll.values = storage.keep<void>(Buffer(padded_entries(), value, device));
  hll.overflow_rows = overflow_rows;
  hll.csr.rows = total_.overflow_rows;
  hll.csr.offsets = overflow_offsets;
  hll.csr.wide_offsets = 1;
  hll.csr.columns = storage.keep<i32>(Buffer(overflow_entries(), sizeof(i32), device));
  hll.csr.values = storage.keep<void>(Buffer(overflow_entries(), value, device));

  set_bytes(queue_, overflow_offsets, 0, sizeof(i64));
  run_step(queue_, hack_count_,
           skeleton::SeatHacks{arrays_.csr, hll, data_of<skeleton::Extent>(extents_), hack_size_,
                               overflow_rows, overflow_offsets},
           128);
  fill_hll(queue_, storage.operand, arrays_.csr, arrays_.wide(), true);
  plan_shares(queue_, storage, overflow_entries(), arrays_.longest_row);
  return storage;
}

void fill_hll(QueueState& queue, const MatrixOperand& matrix, const abi::Csr& from, bool wide,
              bool with_columns) {
  const skeleton::Conversion conversion{matrix.layout, from, matrix.size, wide, with_columns};
  run_step(queue, matrix.places(), skeleton::FillLanes{conversion},
           cost_per_row(matrix.entries, matrix.rows));
  run_step(queue, matrix.overflow_entries, skeleton::MoveOverflow{conversion, false}, 64);
}

Buffer recover_offsets(QueueState& queue, const MatrixOperand& matrix) {
  Buffer buffer(matrix.rows + 1, sizeof(i64), queue.device());
  i64* offsets = data_of<i64>(buffer);
  if (!matrix.is_hll()) {
    run_step(queue, matrix.rows + 1, skeleton::CopyOffsets{matrix.layout.csr, offsets, true});
    return buffer;
  }
  set_bytes(queue, offsets + matrix.rows, 0, sizeof(i64));
  run_step(queue, matrix.places() + matrix.layout.csr.rows,
           skeleton::RecoverLengths{matrix.layout, i64(matrix.places()), offsets});
  prefix_sums(queue, offsets, matrix.rows + 1);
  return buffer;
}

CsrArrays recover_csr(QueueState& queue, const MatrixOperand& matrix, Type type) {
  CsrArrays arrays;
  arrays.cols = matrix.cols;
  arrays.entries = matrix.entries;
  arrays.type = type;
  arrays.offsets = recover_offsets(queue, matrix);
  arrays.columns = Buffer(matrix.entries, sizeof(i32), queue.device());
  arrays.values = Buffer(matrix.entries, size_of(type), queue.device());
  arrays.csr = plain_csr(matrix.rows, arrays.offsets.data(), true, data_of<i32>(arrays.columns),
                         arrays.values.data());
  if (!matrix.is_hll()) {
    run_step(queue, matrix.entries,
             skeleton::CopyEntries{matrix.layout.csr, data_of<i32>(arrays.columns),
                                   arrays.values.data(), arrays.wide()});
    return arrays;
  }
  const skeleton::Conversion conversion{matrix.layout, arrays.csr, matrix.size, arrays.wide(),
                                        true};
  const int lane_bits = queue.gpu() == nullptr ? 0 : matrix.entries > 12 * matrix.rows ? 3 : 2;
  run_step(queue, matrix.places() << lane_bits, skeleton::RecoverEntries{conversion, lane_bits},
           cost_per_row(matrix.entries, matrix.rows));
  run_step(queue, matrix.overflow_entries, skeleton::MoveOverflow{conversion, true}, 64);
  return arrays;
}

}  // namespace kiln::detail
