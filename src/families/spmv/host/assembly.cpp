#include "families/spmv/host/assembly.hpp"

#include "families/spmv/host/assembly_steps.hpp"
#include "runtime/basic_steps.hpp"

namespace kiln::detail {
namespace {

using abi::i32;
using abi::i64;

void find_order(const Range& keys, const Buffer& order) {
  Queue sorter(keys.device);  // Its scratch, several times the keys, goes with it.
  argsort(&sorter, "argsort", std::array{Field{keys, Order::ascending, false}}, nullptr,
          {order.data(), keys.size, Type::i64, keys.device});
}

/// Fills in the gathering, and gives the first triplet of each entry.
Buffer find_entries(QueueState& queue, const Triplets& given, bool merges, Gathering& gathering) {
  const Device device = queue.device();
  const std::size_t n = gathering.given;
  const Buffer keys(n, sizeof(i64), device);
  run_step(queue, n,
           skeleton::KeyTriplets{static_cast<const i32*>(given.row_indices.data),
                                 static_cast<const i32*>(given.columns.data), i64(given.rows),
                                 merges, data_of<abi::u64>(keys)});
  find_order({keys.data(), n, Type::u64, device}, gathering.order);
  const Buffer marks(n, sizeof(i64), device);
  skeleton::FindEntries step{data_of<abi::u64>(keys),
                             data_of<i64>(gathering.order),
                             i64(n),
                             skeleton::skipped_key(i64(given.rows)),
                             merges,
                             data_of<i64>(marks),
                             nullptr,
                             nullptr};
  run_step(queue, n, step, 64);
  gathering.entries = prefix_sums(queue, step.marks, n);
  Buffer starts(gathering.entries + 1, sizeof(i64), device);
  Buffer firsts(gathering.entries, sizeof(i64), device);
  step.starts = data_of<i64>(starts);
  step.firsts = data_of<i64>(firsts);
  run_step(queue, n, step, 64);
  if (merges) gathering.starts = std::move(starts);
  return firsts;
}

}  // namespace

void Gathering::run(QueueState& queue, void* to, const void* from, Type type) const {
  queue.note(order.data(), Use::read);
  queue.note(starts.data(), Use::read);
  const bool wide = type == Type::f64;
  if (starts.bytes() == 0)
    return run_step(queue, entries, skeleton::Permute{to, from, data_of<i64>(order), wide});
  run_step(queue, entries,
           skeleton::SumDuplicates{to, from, data_of<i64>(order), data_of<i64>(starts), wide}, 64);
}

Assembly assemble(QueueState& queue, const Triplets& given, const SparseOptions& options) {
  const bool only_ones = check_triplets(queue, given, options.skip_negative);
  const Device device = queue.device();
  const std::size_t n = given.values.size;
  Gathering gathering{n, n, Buffer(n, sizeof(i64), device), {}};
  const bool takes_all = !options.merge_duplicates && !options.skip_negative;
  Buffer firsts;
  if (takes_all) find_order(given.row_indices, gathering.order);
  else firsts = find_entries(queue, given, options.merge_duplicates, gathering);
  const i64* from = data_of<i64>(takes_all ? gathering.order : firsts);

  CsrArrays arrays;
  arrays.cols = given.cols;
  arrays.entries = gathering.entries;
  arrays.type = given.values.type;
  arrays.offsets = Buffer(given.rows + 1, sizeof(i64), device);
  arrays.columns = Buffer(arrays.entries, sizeof(i32), device);
  run_step(queue, given.rows + 1,
           skeleton::OffsetsOfRows{static_cast<const i32*>(given.row_indices.data), from,
                                   i64(arrays.entries), data_of<i64>(arrays.offsets)},
           256);
  run_step(queue, arrays.entries,
           skeleton::Permute{arrays.columns.data(), given.columns.data, from, false});
  if (!only_ones || options.replaceable || (options.merge_duplicates && arrays.entries < n)) {
    arrays.values = Buffer(arrays.entries, size_of(arrays.type), device);
    gathering.run(queue, arrays.values.data(), given.values.data, arrays.type);
  }
  arrays.csr = plain_csr(given.rows, arrays.offsets.data(), true, data_of<i32>(arrays.columns),
                         arrays.values.data());
  arrays.longest_row = longest_row(queue, arrays.csr);
  return {std::move(arrays), std::move(gathering)};
}

}  // namespace kiln::detail
