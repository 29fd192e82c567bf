// Inner joins. Right row r has the id r mod `distinct`, so each left row's matches are known.

#include "bench/order.hpp"
#include "bench/text.hpp"

namespace kiln::bench {
namespace {

struct Case {
  Data left;  ///< Its ids lie below `ids`.
  std::size_t distinct;
  std::size_t copies;  ///< Of each id on the right.
  std::size_t ids;
  bool is_scrambled;  ///< Else the keys are the ids themselves.

  std::size_t id_of_left(std::size_t l) const { return left.below(l, ids); }

  template <class K>
  K key(std::size_t id) const {
    return is_scrambled ? shuffled<K>(id) : K(id);
  }
};

/// The number of pairs, and a sum over them that no order changes.
struct Digest {
  std::size_t pairs = 0;
  std::uint64_t sum = 0;

  explicit Digest(const Case& drawn) {
    const std::size_t steps = drawn.copies * (drawn.copies - 1) / 2;
#pragma omp parallel for reduction(+ : pairs, sum)
    for (std::size_t l = 0; l < drawn.left.size(); ++l) {
      const std::size_t id = drawn.id_of_left(l);
      if (id >= drawn.distinct) continue;
      pairs += drawn.copies;
      sum += harness::scramble(l) * (drawn.copies * (id + 1) + steps * drawn.distinct);
    }
  }

  bool is_that_of(const DeviceVec<std::int64_t>& left, const DeviceVec<std::int64_t>& right) const {
    const auto lefts = on_host(left);
    const auto rights = on_host(right);
    std::uint64_t found = 0;
#pragma omp parallel for reduction(+ : found)
    for (std::size_t k = 0; k < pairs; ++k)
      found += harness::scramble(lefts.data()[k]) * (rights.data()[k] + 1);
    return found == sum;
  }
};

template <class K>
void bench_one_join(Session& session, const Case& drawn) {
  if (!session.settings.wants("join", type_name<K>())) return;
  const Device device = session.device();
  const auto left = tabulate<K>(drawn.left.size(), device,
                                [&](std::size_t l) { return drawn.key<K>(drawn.id_of_left(l)); });
  const auto right = tabulate<K>(drawn.distinct * drawn.copies, device,
                                 [&](std::size_t r) { return drawn.key<K>(r % drawn.distinct); });
  const Digest digest(drawn);
  DeviceVec<std::int64_t> left_indices(digest.pairs, device);
  DeviceVec<std::int64_t> right_indices(digest.pairs, device);
  DeviceScalar<std::int64_t> count(device);
  const Check check{[&] { left_indices.fill(0), right_indices.fill(-1), count.fill(-1); },
                    [&]() -> std::string {
                      if (std::size_t(count.to_host()) != digest.pairs) return "the count is wrong";
                      return digest.is_that_of(left_indices, right_indices) ? ""
                                                                            : "a pair is wrong";
                    }};
  const std::string input = formatted("{}, {}; {} right keys, {} times each; {} pairs",
                                      drawn.left.name(), drawn.is_scrambled ? "scrambled" : "dense",
                                      drawn.distinct, drawn.copies, digest.pairs);
  const std::size_t bytes = (left.size() + right.size()) * sizeof(K) + 16 * digest.pairs;
  compare_order(
      session, job_record<K>("join", "join", input, left.size(), bytes),
      peers::JoinProblem{type_of<K>, left.size(), right.size(), left.data(), right.data(),
                         left_indices.data(), right_indices.data(), count.data()},
      check, [&] { join(session.queue(), left, right, left_indices, right_indices, count); },
      /*peers_wait=*/true);
}

}  // namespace

void draw_join(Session& session, Draw& draw) {
  constexpr std::size_t most = std::size_t{1} << 27;  // Right keys, and pairs from repeats.
  const auto bench = draw.either(bench_one_join<std::uint32_t>, bench_one_join<std::uint64_t>);
  const Data left = draw.data();
  const double right_size = std::min(double(left.size()) * draw.scale(0.001, 4), double(most));
  const std::size_t copies =
      draw.chance(0.5) ? 1 : draw.count(1, std::clamp<std::size_t>(most / left.size(), 1, 32));
  const std::size_t distinct = std::size_t(right_size) / copies + 1;
  const auto ids = std::size_t(double(distinct) * (draw.chance(0.5) ? 1 : draw.scale(1, 20)));
  bench(session, {left, distinct, copies, ids, draw.chance(0.5)});
}

}  // namespace kiln::bench
