// Orders the rows of a square matrix so that each window names few distinct columns.
//
// Seeds are scattered over the rows, and cells grow from them along the entries, a round at a time.
// That is done for a few sizes of cell, and each smaller cell is kept whole within a larger one. No
// step races, so a matrix always gets the same order.
#include <kiln/sort.hpp>

#include "families/spmv/host/cluster_steps.hpp"
#include "families/spmv/host/storage.hpp"
#include "runtime/basic_steps.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;
using abi::i32;
using abi::i64;
using abi::u32;

Buffer grow_cells(QueueState& queue, const CsrArrays& arrays, u32 cell_size) {
  constexpr int rounds_per_look = 4;
  const Device device = queue.device();
  Buffer cells(arrays.rows(), sizeof(u32), device);
  Buffer grown(arrays.rows(), sizeof(u32), device);
  const Buffer flag(1, sizeof(i64), device);
  run_step(queue, arrays.rows(), skeleton::SeedCells{cell_size, data_of<u32>(cells)});
  for (int round = 1; round <= tuning::most_cell_rounds; ++round) {
    i64* has_grown = round % rounds_per_look == 0 ? data_of<i64>(flag) : nullptr;
    if (has_grown != nullptr) set_bytes(queue, has_grown, 0, sizeof(i64));
    run_step(queue, arrays.rows(),
             skeleton::GrowCells{arrays.csr, longest_lane(queue, arrays), round == 1,
                                 data_of<u32>(cells), data_of<u32>(grown), has_grown});
    std::swap(cells, grown);
    if (has_grown != nullptr && read_back(queue, has_grown) == 0) break;
  }
  return cells;
}

/// The order goes on to the end of the last window, with rows that do not exist.
Buffer order_rows(QueueState& queue, const CsrArrays& arrays, std::size_t windows) {
  const Device device = queue.device();
  const std::size_t places = windows * tuning::hll_window;
  Buffer order(places, sizeof(i32), device);
  const Buffer centres(places, sizeof(u32), device);
  run_step(queue, places, skeleton::NumberRows{data_of<i32>(order), data_of<u32>(centres)});
  const Range rows{order.data(), arrays.rows(), Type::i32, device};
  for (const u32 cell_size : tuning::cell_sizes) {
    const Buffer cells = grow_cells(queue, arrays, cell_size);
    run_step(queue, arrays.rows(), skeleton::JoinCells{data_of<u32>(cells), data_of<u32>(centres)});
    sort_once({centres.data(), arrays.rows(), Type::u32, device}, &rows);
  }
  return order;
}

Buffer sorted_keys(QueueState& queue, const CsrArrays& arrays, const i32* order,
                   std::size_t windows) {
  const Device device = queue.device();
  const i64 longest = longest_lane(queue, arrays);
  Buffer keys(arrays.entries, sizeof(abi::u64), device);
  if (i64(arrays.longest_row) > longest)
    run_step(queue, arrays.entries, skeleton::Fill{keys.data(), windows << 32, 8});
  run_step(queue, arrays.rows(),
           skeleton::KeyEntries{arrays.csr, order, longest, data_of<abi::u64>(keys)});
  sort_once({keys.data(), arrays.entries, Type::u64, device});
  return keys;
}

}  // namespace

Clusters cluster_rows(QueueState& queue, const CsrArrays& arrays) {
  const Device device = queue.device();
  const std::size_t windows = blocks_for(arrays.rows(), tuning::hll_window);
  Clusters clusters;
  if (arrays.rows() == arrays.cols) clusters.order = order_rows(queue, arrays, windows);

  const Buffer keys = sorted_keys(queue, arrays, data_of<i32>(clusters.order), windows);
  const std::size_t chunks = arrays.entries / skeleton::sum_chunk + 1;
  const Buffer distinct(chunks, sizeof(i64), device);
  const skeleton::SortedKeys sorted{data_of<abi::u64>(keys), i64(arrays.entries),
                                    data_of<i64>(distinct)};
  run_step(queue, chunks, skeleton::CountDistinct{sorted}, 256);
  clusters.count = prefix_sums(queue, sorted.distinct, chunks);
  clusters.staged = Buffer(clusters.count, sizeof(i32), device);
  clusters.stages = Buffer(windows + 1, sizeof(u32), device);
  run_step(queue, chunks, skeleton::ListDistinct{sorted, data_of<i32>(clusters.staged)}, 256);
  run_step(queue, windows + 1, skeleton::FindStages{sorted, data_of<u32>(clusters.stages)}, 256);

  const std::vector<u32> stages = read_all<u32>(queue, clusters.stages);
  for (std::size_t w = 0; w < windows; ++w) {
    const u32 count = stages[w + 1] - stages[w];
    if (count <= tuning::most_staged) clusters.most = std::max(clusters.most, int(count));
    else clusters.unstaged += count;
  }
  return clusters;
}

}  // namespace kiln::detail
