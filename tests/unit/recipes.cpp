// The recipes of docs/migrating.md that put several things together, on the default device. Those
// that name one call are tested with their family.
#include <cmath>
#include <extra_patterns.hpp>

#include "tests/unit/support.hpp"

namespace kiln::test {

TEST_CASE("recipes: an exclusive scan by key loses no small term, and makes no NaN") {
  const auto x = of<float>({1, 1e8, INFINITY, 5, 6});
  CHECK(holds(extra::exclusive_by_key(of({7, 7, 7, 2, 2}), x), {0, 1, 1e8, 0, 5}));
}

TEST_CASE("recipes: rows") {
  const auto x = of<float>({-1, 0, 4, 9});
  const auto runs = extra::run_lengths(of({7, 7, 2, 7}), x);
  CHECK((holds(runs.keys, {7, 2, 7}) && holds(runs.lengths, {2, 1, 1})));
  CHECK(holds(runs.firsts, {-1, 4, 9}));

  const auto [steps, found] = extra::differences_and_first_positive(x, x);
  CHECK((holds(steps, {-1, 1, 4, 5}) && found == 2));
  CHECK(extra::differences_and_first_positive(x.subview(0, 2), x.subview(0, 2)).found == 2);

  DeviceVec<float> y(3);
  CHECK(holds(extra::scatter_and_upper_bound(of({2, 0}), of<float>({4, 5}), x, y), {3, 3}));
  CHECK(holds(y, {5, 0, 4}));
  CHECK(holds(extra::copy_ranges(3, x, of({3, 0}), of({0, 1, 3})), {9, -1, 0}));
}

TEST_CASE("recipes: chains") {
  const auto a = of<float>({3, -1, 4});
  const auto b = of<float>({2, 2, 9});
  const auto c = of<float>({1, 1, 1});
  CHECK(holds((a * b + c).collect(), {7, -1, 37}));
  CHECK(abs(a - b).max() == 5);
  CHECK(holds(a.iter().inclusive_scan(Fold::max), {3, 3, 4}));
  CHECK((holds(a.iter().select(a > 0), {3, 4}) && holds(a.iter().select(~(a > 0)), {-1})));
  CHECK(cast<std::int64_t>(a > 0).sum() == 2);
  CHECK(((a > 0).any() && !(a > 0).all()));
  CHECK(holds(counting(3).collect(), {0, 1, 2}));
}

TEST_CASE("recipes: a segmented sort is a sort by key, and then one by segment") {
  auto keys = of<float>({3, 1, 9, 2, 0});
  auto segments = of({0, 0, 1, 1, 1});
  sort_by_key(keys, segments);
  sort_by_key(segments, keys);
  CHECK(holds(keys, {1, 3, 0, 2, 9}));
}

}  // namespace kiln::test
