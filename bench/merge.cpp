// Merges and set operations of two sorted lists.

#include "bench/order.hpp"
#include "bench/text.hpp"

namespace kiln::bench {
namespace {

using detail::SetOperation;

struct Case {
  Data data;  ///< Of both lists, before they are sorted.
  std::size_t a_size;
  std::uint64_t range;  ///< A narrow one gives repeats and matches.
  bool has_values = false;
  std::optional<SetOperation> operation{};

  static Case drawn(Draw& draw) {
    const Data data = draw.data();
    const auto n = static_cast<double>(data.size());
    const double share = draw.chance(0.5) ? draw.between(0.3, 0.5) : draw.scale(0.002, 0.3);
    const auto a_size = static_cast<std::size_t>(n * draw.either(share, 1 - share));
    return {data, a_size,
            static_cast<std::uint64_t>(std::clamp(n * draw.scale(0.02, 50), 2.0, 0x1p32))};
  }

  std::string row() const {
    constexpr const char* names[] = {"set_union", "set_intersection", "set_difference",
                                     "set_symmetric_difference"};
    return operation ? names[int(*operation)] : has_values ? "merge_by_key" : "merge";
  }
};

/// The standard library's result, in parts between some keys, so that all threads share the work.
template <class K>
class Expected {
 public:
  Expected(const Case& drawn, std::span<const K> a, std::span<const K> b)
      : parts_(64), starts_(parts_.size() + 1) {
    const std::span<const K> longer = a.size() > b.size() ? a : b;
    const auto part_of = [&](std::span<const K> list, std::size_t part) {
      const auto start = [&](std::size_t k) {
        if (k == 0 || k == parts_.size()) return k == 0 ? list.begin() : list.end();
        return std::ranges::lower_bound(list, longer[longer.size() * k / parts_.size()]);
      };
      return std::span<const K>(start(part), start(part + 1));
    };
#pragma omp parallel for schedule(dynamic)
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      parts_[k].reserve(part_of(a, k).size() + part_of(b, k).size());
      peers::merged(drawn.operation, part_of(a, k), part_of(b, k), std::back_inserter(parts_[k]));
    }
    for (std::size_t k = 0; k < parts_.size(); ++k) starts_[k + 1] = starts_[k] + parts_[k].size();
  }

  std::size_t size() const { return starts_.back(); }

  bool equals(const K* found) const {
    bool is_right = true;
#pragma omp parallel for reduction(&& : is_right)
    for (std::size_t k = 0; k < parts_.size(); ++k)
      is_right = is_right && std::equal(parts_[k].begin(), parts_[k].end(), found + starts_[k]);
    return is_right;
  }

 private:
  std::vector<std::vector<K>> parts_;
  std::vector<std::size_t> starts_;
};

/// The values start as places in the two lists side by side.
template <class K>
std::string verify_values(const DeviceVec<std::int64_t>& values, const K* keys, const K* lists) {
  const auto host = on_host(values);
  const std::int64_t* all = host.data();
  return describe_wrong(count_wrong(host, [&](std::size_t i, std::int64_t from) {
    return std::size_t(from) < values.size() && lists[from] == keys[i] &&
           (i == 0 || keys[i - 1] != keys[i] || all[i - 1] < from);
  }));
}

template <class K>
void bench_lists(Session& session, const Case& drawn) {
  if (!session.settings.wants(drawn.row(), type_name<K>())) return;
  Queue& queue = session.queue();
  const Device device = session.device();
  const std::size_t n = drawn.data.size();
  const std::size_t split = drawn.a_size;
  auto lists =
      tabulate<K>(n, device, [&](std::size_t i) { return drawn.data.below(i, drawn.range); });
  const View<K> a = lists.subview(0, split);
  const View<K> b = lists.subview(split);
  sort(a);
  sort(b);
  const DeviceVec<K> host_lists = on_host(lists);
  const Expected<K> expected(drawn, {host_lists.data(), split},
                             {host_lists.data() + split, n - split});
  const auto places = tabulate<std::int64_t>(drawn.has_values ? n : 0, device, std::identity());
  DeviceVec<K> out(n, device);
  DeviceVec<std::int64_t> values(places.size(), device);
  DeviceScalar<std::int64_t> count(device);

  const Check check{[&] { out.fill(1), values.fill(-1), count.fill(-1); },
                    [&]() -> std::string {
                      if (drawn.operation && std::size_t(count.to_host()) != expected.size())
                        return "the count is wrong";
                      const DeviceVec<K> found = on_host(out.subview(0, expected.size()));
                      if (!expected.equals(found.data()))
                        return "the keys are not the standard library's";
                      return verify_values(values, found.data(), host_lists.data());
                    }};
  const peers::TwoListProblem problem{
      type_of<K>,    split,
      n - split,     a.data(),
      b.data(),      out.data(),
      places.data(), drawn.has_values ? places.data() + split : nullptr,
      values.data(), drawn.operation,
      count.data()};
  const std::string input =
      formatted("{}, below {}; {} in the first list", drawn.data.name(), drawn.range, split);
  const Work own = [&] {
    if (drawn.operation)
      detail::set_operation(&queue, *drawn.operation, {a, b, out.view()}, count.view(),
                            Order::ascending);
    else if (drawn.has_values)
      merge_by_key(queue, a, places.subview(0, split), b, places.subview(split), out, values);
    else merge(queue, a, b, out);
  };
  const std::size_t bytes =
      (n + expected.size()) * sizeof(K) + 2 * sizeof(std::int64_t) * places.size();
  compare_order(session,
                job_record<K>(drawn.operation ? "sets" : "merge", drawn.row(), input, n, bytes),
                problem, check, own,
                /*peers_wait=*/drawn.operation.has_value());
}

}  // namespace

void draw_merge(Session& session, Draw& draw) {
  const auto bench =
      draw.one_of<decltype(&bench_lists<float>)>({bench_lists<std::uint32_t>, bench_lists<float>,
                                                  bench_lists<std::uint64_t>, bench_lists<double>});
  Case drawn = Case::drawn(draw);
  drawn.has_values = draw.chance(1.0 / 3);
  bench(session, drawn);
}

void draw_sets(Session& session, Draw& draw) {
  const auto bench = draw.either(bench_lists<std::uint32_t>, bench_lists<std::uint64_t>);
  Case drawn = Case::drawn(draw);
  drawn.operation = static_cast<SetOperation>(draw.below(4));
  bench(session, drawn);
}

}  // namespace kiln::bench
