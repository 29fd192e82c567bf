// The launches of a sort within segments: boundaries, tiles, and merges across tiles.
#include "families/segmented_sort/host/plan.hpp"
#include "families/segmented_sort/steps.hpp"

namespace kiln::detail {
namespace {

namespace tuning = skeleton::tuning;
using abi::i64;
using skeleton::SegmentedJob;

constexpr i64 tile = tuning::segment_sort_tile;

/// Rows that fit a tile are never divided, and a few of them are spread over the SMs.
i64 stretch_for(const skeleton::Segmenting& segments, i64 sm_count) {
  if (segments.offsets != nullptr)
    return segments.n <= tile ? tile : tile - tuning::segment_overhang;
  if (segments.width > tile) return tile;
  const i64 spread = std::max(segments.n / sm_count, tuning::least_segment_stretch);
  return std::min(skeleton::divide_up(spread, segments.width), tile / segments.width) *
         segments.width;
}

/// The output serves as the even side where it has room for every key.
void give_sides(Carving& carving, SegmentedJob& job) {
  job.packs_runs = job.k > 0 && 2 * job.tiles * job.k < job.segments.n;
  const std::size_t places = job.packs_runs ? 2 * job.tiles * job.k : job.segments.n;
  const auto side = [&](void* output, int bytes) {
    return job.k == 0 && output != nullptr ? output : carving.take(places * bytes);
  };
  job.sides[0] = {side(job.to.keys, job.order.bytes), side(job.to.values, job.value_bytes)};
  job.sides[1] = {side(nullptr, job.order.bytes), side(nullptr, job.value_bytes)};
}

/// Gives false if the rows are too long or too many for a thread on each key.
bool sort_short_rows(const Workspace& work, const SegmentedSorting& all) {
  constexpr i64 most = tuning::segment_sort_threads;
  const skeleton::Segmenting& segments = all.segments;
  const bool are_plain_rows = segments.offsets == nullptr && segments.length == nullptr;
  if (!are_plain_rows || segments.width > most || segments.n > tuning::most_keys_in_short_rows)
    return false;
  SegmentedJob job = all.job();
  job.spread = int(std::max(tuning::least_segment_stretch / segments.width, 1L) * segments.width);
  const auto threads = int(blocks_for(job.spread, 32) * 32);
  work.launch(all.kernel(), {{blocks_for(segments.n, job.spread), threads}, "_short_rows"}, job);
  return true;
}

void sort_at_once(const Workspace& work, const Kernel& kernel, SegmentedJob job) {
  constexpr int threads = tuning::segment_sort_threads;
  const i64 n = job.segments.n;
  const i64 sm_count = work.queue.gpu()->properties().sm_count;
  const bool are_long = n > threads && n >= tuning::least_counted_mean * job.segments.count;
  const bool is_cooperative = n > tile || (are_long && job.k == 0);
  const i64 least = is_cooperative ? tuning::least_counted_stretch : tuning::least_segment_stretch;
  const i64 blocks = std::clamp(n / least, job.tiles, sm_count);
  job.spread = int(std::max<i64>(skeleton::divide_up(n, blocks), 1));
  job.may_count = is_cooperative && job.k == 0 && job.spread <= threads;
  work.launch(
      kernel,
      {{.blocks = std::size_t(blocks), .threads = threads, .is_cooperative = is_cooperative},
       "_at_once"},
      job);
}

void sort_tiles_and_merge(Workspace work, const SegmentedSorting& all) {
  if (sort_short_rows(work, all)) return;
  constexpr int threads = tuning::segment_sort_threads;
  const Kernel& kernel = all.kernel();
  const skeleton::Segmenting& segments = all.segments;
  SegmentedJob job = all.job();
  const i64 sm_count = work.queue.gpu()->properties().sm_count;
  job.stretch = int(stretch_for(segments, sm_count));
  job.tiles = std::max<i64>(skeleton::divide_up(segments.n, job.stretch), 1);
  job.counts = work.counters<skeleton::SegmentCounts>();
  const bool has_offsets = segments.offsets != nullptr;
  const bool may_divide = (has_offsets ? segments.n : segments.width) > tile;
  if (may_divide) give_sides(work, job);
  if (has_offsets && job.tiles <= sm_count && segments.count < tuning::most_offsets_for_one_launch)
    return sort_at_once(work, kernel, job);
  if (has_offsets) {
    constexpr int searchers = tuning::segment_boundary_threads;
    job.boundaries = work.take<skeleton::Boundary>(job.tiles + 1);
    const std::size_t lanes = std::max(32 * (job.tiles + 1), segments.count / 4);
    work.launch(kernel, {{blocks_for(lanes, searchers), searchers}, "_boundaries"}, job);
  } else if (may_divide) {
    // A row lies in the most tiles if it starts at the end of one.
    const i64 begin = segments.count == 1 || segments.width % tile == 0 ? 0 : tile - 1;
    job.passes = skeleton::DividedSegment{begin, begin + segments.width, tile}.passes();
  }
  const auto tiles = std::size_t(job.tiles);
  work.launch(kernel, {{tiles, threads}}, job);
  if (may_divide || has_offsets)
    work.launch(kernel,
                {{.blocks = tiles, .threads = threads, .is_cooperative = true},
                 "_merges",
                 tuning::segment_sort_blocks},
                job);
}

/// Zero where chunks would save too little.
std::size_t chunk_for(const SegmentedSorting& all) {
  const skeleton::Segmenting& segments = all.segments;
  if (all.k == 0 || segments.offsets != nullptr || all.sorting.from.values != nullptr) return 0;
  if (segments.n < tuning::least_chunked_keys && segments.width < tuning::least_chunked_width)
    return 0;
  const auto sorted_with = [&](std::size_t chunk) {
    return segments.width / chunk + all.k * chunk;
  };
  const std::size_t chunk = std::ranges::min(tuning::row_chunks, {}, sorted_with);
  return 2 * sorted_with(chunk) <= std::size_t(segments.width) ? chunk : 0;
}

/// The best k keys of a row lie in the k chunks whose own best come first, since a key of any other
/// chunk has those k before it. Listed in their order, these chunks keep equal keys in theirs.
void top_k_by_chunks(Workspace work, const SegmentedSorting& all, std::size_t chunk) {
  constexpr int threads = tuning::row_chunk_threads;
  const Sorting& sorting = all.sorting;
  const std::size_t rows = all.segments.count;
  const std::size_t chunks = blocks_for(all.segments.width, chunk);
  const abi::KeyOrder order = key_order(sorting.key, sorting.order);
  const Type rank = rank_type(sorting.key);

  i64* chosen = work.take<i64>(rows * all.k);
  Workspace choosing = work;
  void* ranks = choosing.take(rows * chunks * size_of(rank));
  choosing.launch(all.kernel(),
                  {{blocks_for(rows * chunks * chunk, tuning::row_chunk_tile), threads}, "_chunks"},
                  skeleton::RowChunksJob{all.segments, order, sorting.from.keys, ranks, i64(chunks),
                                         int(chunk)});
  sort_segments_on_gpu(
      choosing, {{rank, rows * chunks, sizeof(i64), Order::ascending, {ranks}, {nullptr, chosen}},
                 rows_of(rows, chunks),
                 all.k});
  if (all.k > 1)
    sort_segments_on_gpu(work, {{Type::i64, rows * all.k, 0, Order::ascending, {chosen}, {chosen}},
                                rows_of(rows, all.k)});

  Sorting candidates = sorting;
  candidates.n = rows * all.k * chunk;
  candidates.from = {work.take(candidates.n * order.bytes), work.take<i64>(candidates.n)};
  work.step(candidates.n, skeleton::ListChunks{all.segments, order, sorting.from.keys, chosen,
                                               i64(all.k), int(chunk), candidates.from});
  sort_tiles_and_merge(work, {candidates, rows_of(rows, all.k * chunk), all.k});
}

}  // namespace

void sort_segments_on_gpu(Workspace work, const SegmentedSorting& all) {
  const std::size_t chunk = chunk_for(all);
  chunk > 0 ? top_k_by_chunks(work, all, chunk) : sort_tiles_and_merge(work, all);
}

}  // namespace kiln::detail
