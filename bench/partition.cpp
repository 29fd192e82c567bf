// Stable partitions by flags.

#include "bench/order.hpp"
#include "bench/text.hpp"

namespace kiln::bench {
namespace {

/// The elements are their own indices, so each part must rise, and have the right flags.
template <class T>
void bench_one_partition(Session& session, const Data& data, double share) {
  if (!session.settings.wants("partition", type_name<T>())) return;
  const Device device = session.device();
  const std::size_t n = data.size();
  const auto flag_at = [&](std::size_t i) { return data.share<double>(i) < share; };
  const auto values = tabulate<T>(n, device, std::identity());
  const auto flags = tabulate<bool>(n, device, flag_at);
  DeviceVec<T> selected(n, device);
  DeviceVec<T> rejected(n, device);
  DeviceScalar<std::int64_t> count(device);
  const auto wrong_in = [&](View<const T> part, bool flag) {
    const DeviceVec<T> host = on_host(part);
    return count_wrong(host, [&](std::size_t i, T from) {
      return from < n && flag_at(from) == flag && (i == 0 || host.data()[i - 1] < from);
    });
  };
  const Check check{[&] { selected.fill(0), rejected.fill(0), count.fill(-1); },
                    [&]() -> std::string {
                      const auto kept = std::size_t(count.to_host());
                      if (kept > n) return "the count is wrong";
                      return describe_wrong(wrong_in(selected.subview(0, kept), true) +
                                            wrong_in(rejected.subview(0, n - kept), false));
                    }};
  compare_order(
      session,
      job_record<T>("partition", "partition", formatted("{}, under {:.2g}", data.name(), share), n,
                    n * (2 * sizeof(T) + 1)),
      peers::PartitionProblem{type_of<T>, n, values.data(), flags.data(), selected.data(),
                              rejected.data(), count.data()},
      check, [&] { partition(session.queue(), values, flags, selected, rejected, count); },
      /*peers_wait=*/false);
}

}  // namespace

void draw_partition(Session& session, Draw& draw) {
  const auto bench =
      draw.either(bench_one_partition<std::uint32_t>, bench_one_partition<std::uint64_t>);
  const Data data = draw.data();
  bench(session, data, draw.between(0, 1));
}

}  // namespace kiln::bench
