// Sorts within segments that offsets give.
#include "bench/lengths.hpp"
#include "bench/order.hpp"
#include "bench/sort_keys.hpp"

namespace kiln::bench {
namespace {

/// With more segments, CUB bins them by length, and waits for the sizes of the bins.
constexpr std::size_t most_unbinned = 500;

/// Gives the start of each element's segment, and is quick where the elements come in order.
struct SegmentFinder {
  std::span<const std::int32_t> offsets;
  std::size_t segment = 0;

  std::size_t operator()(std::size_t i) {
    if (i < std::size_t(offsets[segment]) || i >= std::size_t(offsets[segment + 1])) ++segment;
    if (segment + 1 == offsets.size() || i < std::size_t(offsets[segment]) ||
        i >= std::size_t(offsets[segment + 1]))
      segment = std::ranges::upper_bound(offsets, std::int32_t(i)) - offsets.begin() - 1;
    return offsets[segment];
  }
};

template <class K, bool HasValues>
void bench_one_sort(Session& session, const Data& data, const Lengths& lengths) {
  const char* name = HasValues ? "segmented_sort_by_key" : "segmented_sort";
  if (!session.settings.wants(name, type_name<K>())) return;
  Queue& queue = session.queue();
  const std::size_t n = data.size();
  const Keys<K> given{data, 64};
  const std::vector<std::int32_t> cuts = lengths.offsets(n, 0);
  const auto offsets = DeviceVec<std::int32_t>::from_host(cuts, session.device());
  const auto unsorted = tabulate<K>(n, session.device(), given);
  const auto positions =
      tabulate<std::int64_t>(HasValues ? n : 0, session.device(), std::identity());
  DeviceVec<K> keys = unsorted;
  DeviceVec<std::int64_t> values = positions;
  const Check check{[&] {
                      keys.copy_from(queue, unsorted);
                      values.copy_from(queue, positions);
                    },
                    [&] { return verify_sorted(keys, values, given, SegmentFinder{cuts}); }, true};
  const std::string input =
      data.name() + "; lengths" + lengths.name().substr(std::strlen("synthetic,"));
  compare_order(
      session,
      job_record<K>("segmented_sort", name, input, n, 2 * n * (sizeof(K) + (HasValues ? 8 : 0))),
      peers::SegmentedSortProblem{type_of<K>, n, cuts.size() - 1, offsets.data(), keys.data(),
                                  values.data()},
      check,
      [&] {
        HasValues ? segmented_sort_by_key(queue, keys, values, offsets)
                  : segmented_sort(queue, keys, offsets);
      },
      /*peers_wait=*/cuts.size() > most_unbinned);
}

}  // namespace

void draw_segmented_sort(Session& session, Draw& draw) {
  const auto bench = draw.one_of<decltype(&bench_one_sort<float, true>)>(
      {bench_one_sort<std::uint32_t, false>, bench_one_sort<float, false>,
       bench_one_sort<std::uint64_t, false>, bench_one_sort<double, false>,
       bench_one_sort<float, true>, bench_one_sort<std::uint64_t, true>});
  const Data data = draw.data();
  bench(session, data, Lengths::drawn(draw, data.size()));
}

}  // namespace kiln::bench
