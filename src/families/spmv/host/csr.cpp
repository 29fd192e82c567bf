// Checking and building CSR on a device.
#include <algorithm>
#include <limits>

#include "families/spmv/host/storage.hpp"
#include "runtime/basic_steps.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;
using abi::i32;
using abi::i64;

constexpr std::size_t most_32 = std::numeric_limits<i32>::max();

void check_shape(std::size_t rows, std::size_t cols, const Range& columns, const Range& values) {
  if (rows > most_32 || cols > most_32)
    fail("a sparse matrix has at most ", most_32, " rows and columns, not ", rows, " by ", cols);
  if (columns.size != values.size)
    fail("a sparse matrix has ", columns.size, " column indices but ", values.size,
         " values; the lengths must be equal");
}

void check_devices(const Range& first, std::initializer_list<Range> others) {
  for (const Range& other : others) {
    if (other.size > 0 && other.device != first.device)
      fail("the arrays of a sparse matrix are on both ", first.device, " and ", other.device,
           "; put them on one device");
  }
}

const void* place(QueueState& queue, const Range& range, Buffer& copy_of_it) {
  if (range.device == queue.device()) return range.data;
  copy_of_it = Buffer(range.size, size_of(range.type), queue.device());
  copy(nullptr, range, {copy_of_it.data(), range.size, range.type, queue.device()});
  return copy_of_it.data();
}

/// `row_indices` is set for triplets, which have no offsets yet.
skeleton::Findings inspect(QueueState& queue, const CsrArrays& arrays, const i32* row_indices,
                           bool skips_negative) {
  const Buffer buffer(1, sizeof(skeleton::Findings), queue.device());
  auto* findings = data_of<skeleton::Findings>(buffer);
  set_bytes(queue, findings, 0, sizeof *findings);
  if (arrays.csr.offsets != nullptr)
    run_step(queue, arrays.rows() + 1,
             skeleton::CheckOffsets{arrays.csr, i64(arrays.entries), findings});
  run_step(queue, arrays.entries,
           skeleton::CheckEntries{arrays.csr, row_indices, i64(arrays.cols), arrays.wide(),
                                  skips_negative, findings});
  const skeleton::Findings found = read_back(queue, findings);
  const int base = arrays.csr.base;
  if (found.bad_offset != 0) {
    fail("bad CSR row offset at position ", found.bad_offset - 1, ": offsets must start at ", base,
         ", never fall, and end at ", arrays.entries + base);
  }
  if (found.bad_column != 0)
    fail("the column of entry ", found.bad_column - 1, " is out of range: the matrix has ",
         arrays.cols, " columns, numbered from ", base);
  if (found.bad_row != 0)
    fail("the row of entry ", found.bad_row - 1, " is out of range: the matrix has ", arrays.rows(),
         " rows, numbered from 0");
  return found;
}

}  // namespace

std::size_t longest_row(QueueState& queue, const abi::Csr& csr) {
  const std::size_t chunks = blocks_for(csr.rows, skeleton::sum_chunk);
  const Buffer extents(chunks, sizeof(skeleton::Extent), queue.device());
  run_step(queue, chunks, skeleton::LongestRows{csr, data_of<skeleton::Extent>(extents)},
           8 * skeleton::sum_chunk);
  return prefix_sums(queue, data_of<skeleton::Extent>(extents), chunks, false).longest;
}

std::size_t Storage::bytes() const {
  std::size_t total = 0;
  for (const Buffer& buffer : buffers) total += buffer.bytes();
  return total;
}

CsrArrays checked_csr(QueueState& queue, const RawCsr& raw, bool drop_ones) {
  check_shape(raw.rows, raw.cols, raw.columns, raw.values);
  if (raw.offsets.size != raw.rows + 1)
    fail("a CSR matrix of ", raw.rows, " rows needs ", raw.rows + 1, " row offsets, not ",
         raw.offsets.size);
  if (raw.base != 0 && raw.base != 1) fail("index_base is ", raw.base, "; use 0 or 1");
  check_devices(raw.offsets, {raw.columns, raw.values});
  CsrArrays arrays;
  arrays.cols = raw.cols;
  arrays.entries = raw.columns.size;
  arrays.type = raw.values.type;
  arrays.csr.rows = i64(raw.rows);
  arrays.csr.offsets = place(queue, raw.offsets, arrays.offsets);
  arrays.csr.columns = static_cast<const i32*>(place(queue, raw.columns, arrays.columns));
  arrays.csr.values = place(queue, raw.values, arrays.values);
  arrays.csr.wide_offsets = raw.offsets.type == Type::i64;
  arrays.csr.wide_columns = raw.columns.type == Type::i64;
  arrays.csr.base = static_cast<abi::u8>(raw.base);
  if (inspect(queue, arrays, nullptr, false).not_one == 0 && drop_ones) arrays.csr.values = nullptr;
  arrays.longest_row = longest_row(queue, arrays.csr);
  return arrays;
}

bool check_triplets(QueueState& queue, const Triplets& given, bool skips_negative) {
  check_shape(given.rows, given.cols, given.columns, given.values);
  if (given.row_indices.size != given.values.size)
    fail("a sparse matrix has ", given.row_indices.size, " row indices but ", given.values.size,
         " values; the lengths must be equal");
  check_devices(given.row_indices, {given.columns, given.values});
  CsrArrays arrays;
  arrays.cols = given.cols;
  arrays.entries = given.values.size;
  arrays.type = given.values.type;
  arrays.csr = plain_csr(given.rows, nullptr, false, static_cast<const i32*>(given.columns.data),
                         given.values.data);
  const auto* rows = static_cast<const i32*>(given.row_indices.data);
  return inspect(queue, arrays, rows, skips_negative).not_one == 0;
}

void plan_shares(QueueState& queue, Storage& storage, std::size_t entries,
                 std::size_t longest_row) {
  abi::Csr& csr = storage.operand.layout.csr;
  if (csr.rows == 0) return;
  if (queue.gpu() == nullptr) {
    csr.has_split_rows = longest_row >= tuning::cpu_least_split_row;
    return;
  }
  constexpr std::size_t step = tuning::spmv_threads;
  const std::size_t items = csr.rows + entries;
  const std::size_t wanted_tiles =
      std::size_t{tuning::tiles_per_sm} * queue.gpu()->properties().sm_count;
  const std::size_t per_thread =
      blocks_for(blocks_for(items, wanted_tiles) + tuning::short_row, step);
  csr.tile_items =
      std::clamp<i32>(i32(std::min<std::size_t>(per_thread, 64) * step) - tuning::short_row,
                      tuning::least_tile_items, tuning::most_tile_items);
  csr.tile_count = i32(blocks_for(items, csr.tile_items));
  const i64 spare = tuning::tile_capacity - csr.tile_items;
  csr.has_split_rows = i64(longest_row) > spare;
  auto* tiles =
      storage.keep<abi::Tile>(Buffer(csr.tile_count + 1, sizeof(abi::Tile), queue.device()));
  run_step(queue, csr.tile_count + 1, skeleton::CutTiles{csr, spare, tiles});
  csr.tiles = tiles;
}

Storage store_csr(QueueState& queue, const CsrArrays& arrays, bool borrow) {
  Storage storage(arrays);
  abi::Csr& csr = storage.operand.layout.csr;
  csr = arrays.csr;
  if (!borrow) {
    const bool wide_offsets = arrays.entries > most_32;
    auto* offsets =
        storage.keep<void>(Buffer(arrays.rows() + 1, wide_offsets ? 8 : 4, queue.device()));
    auto* columns = storage.keep<i32>(Buffer(arrays.entries, sizeof(i32), queue.device()));
    auto* values = storage.keep<void>(
        Buffer(csr.values != nullptr ? arrays.entries : 0, size_of(arrays.type), queue.device()));
    run_step(queue, arrays.rows() + 1, skeleton::CopyOffsets{csr, offsets, wide_offsets});
    run_step(queue, arrays.entries, skeleton::CopyEntries{csr, columns, values, arrays.wide()});
    csr = plain_csr(arrays.rows(), offsets, wide_offsets, columns, values);
  }
  plan_shares(queue, storage, arrays.entries, arrays.longest_row);
  return storage;
}

}  // namespace kiln::detail
