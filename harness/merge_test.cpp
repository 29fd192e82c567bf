#include <bit>
#include <kiln/merge.hpp>

#include "families/merge/tuning.hpp"
#include "harness/kernel_test.hpp"
#include "harness/sort_reference.hpp"

namespace kiln::harness {
namespace {

namespace tuning = skeleton::tuning;

template <class K>
class ListsCheck {
 public:
  ListsCheck(std::size_t a_size, std::size_t b_size, std::uint64_t mask, Order order, Device device)
      : order_(order),
        device_(device),
        split_(a_size),
        keys_(awkward_keys<K>(a_size + b_size, mask)) {
    std::stable_sort(keys_.begin(), middle(), before());
    std::stable_sort(middle(), keys_.end(), before());
    lists_ = DeviceVec<K>::from_host(keys_, device);
  }

  void merges() {
    std::vector<std::int64_t> places(keys_.size());
    std::iota(places.begin(), places.end(), 0);
    const auto values = DeviceVec<std::int64_t>::from_host(places, device_);
    std::inplace_merge(places.begin(), places.begin() + split_, places.end(),
                       [&](auto x, auto y) { return before()(keys_[x], keys_[y]); });
    std::vector<K> expected;
    expected.reserve(places.size());
    for (const std::int64_t place : places) expected.push_back(keys_[place]);
    REQUIRE(have_same_bits(merge(a(), b(), order_).to_host(), expected));
    const auto merged =
        merge_by_key(a(), values.subview(0, split_), b(), values.subview(split_), order_);
    REQUIRE(have_same_bits(merged.keys.to_host(), expected));
    REQUIRE(merged.values.to_host() == places);
  }

  void takes_sets() {
    const auto expected = [&](auto algorithm) {
      std::vector<K> out;
      algorithm(keys_.begin(), middle(), middle(), keys_.end(), std::back_inserter(out), before());
      return out;
    };
    REQUIRE(
        have_same_bits(set_union(a(), b(), order_).to_host(), expected(std::ranges::set_union)));
    REQUIRE(have_same_bits(set_intersection(a(), b(), order_).to_host(),
                           expected(std::ranges::set_intersection)));
    REQUIRE(have_same_bits(set_difference(a(), b(), order_).to_host(),
                           expected(std::ranges::set_difference)));
    REQUIRE(have_same_bits(set_symmetric_difference(a(), b(), order_).to_host(),
                           expected(std::ranges::set_symmetric_difference)));
  }

  /// Swaps one pair of unequal neighbours within a list, if there is one after `from`.
  void finds_one_swap(std::size_t from) {
    while (from + 1 < keys_.size() &&
           (from + 1 == split_ || !before()(keys_[from], keys_[from + 1])))
      ++from;
    if (from + 1 >= keys_.size()) return;
    std::swap(keys_[from], keys_[from + 1]);
    is_refused();
    std::swap(keys_[from], keys_[from + 1]);
  }

  void finds_disorder() {
    keys_ = awkward_keys<K>(keys_.size(), ~std::uint64_t{0});
    if (!std::is_sorted(keys_.begin(), middle(), before()) ||
        !std::is_sorted(middle(), keys_.end(), before()))
      is_refused();
  }

 private:
  void is_refused() {
    lists_.copy_from_host(keys_);
    REQUIRE_THROWS_WITH((void)merge(a(), b(), order_), doctest::Contains("not sorted"));
    REQUIRE_THROWS_WITH((void)set_union(a(), b(), order_), doctest::Contains("not sorted"));
    REQUIRE_THROWS_WITH((void)set_intersection(a(), b(), order_), doctest::Contains("not sorted"));
  }

  auto before() const {
    return [order = order_](K x, K y) { return comes_before(x, y, order); };
  }
  auto middle() { return keys_.begin() + split_; }
  View<const K> a() const { return lists_.subview(0, split_); }
  View<const K> b() const { return lists_.subview(split_); }

  Order order_;
  Device device_;
  std::size_t split_;
  std::vector<K> keys_;  ///< Both lists, side by side.
  DeviceVec<K> lists_;
};

}  // namespace

void test_merge_kernel(const Kernel& kernel, Device device) {
  constexpr std::size_t threads = tuning::two_list_threads;
  const std::size_t tile =
      device == Device::cpu() ? tuning::cpu_two_list_tile : threads * tuning::two_list_short_items;
  std::vector<std::pair<std::size_t, std::size_t>> sizes{
      {0, 0},    {0, 5},        {1, 0},
      {1, 1},    {17, 40},      {tile / 2, tile / 2},
      {tile, 1}, {3, 3 * tile}, {17 * tile + 1, 19 * tile}};
  if (device != Device::cpu()) {
    const std::size_t half =
        tuning::most_self_cutting_tiles * threads * tuning::two_list_items(4) / 2;
    sizes.insert(sizes.end(), {{tuning::most_short_tiles * tile, 100'001}, {half + 77, half}});
  }
  std::size_t turn = 0;
  with_each_ranked_type(kernel.type, [&]<class K>(K) {
    for (const auto& [a_size, b_size] : sizes) {
      const std::size_t n = a_size + b_size;
      if (n > 100 * tile && !detail::Same<K, float, std::uint64_t>) continue;
      const auto [all, ordinary, few] = key_masks<K>();
      for (const std::uint64_t mask : {all, ordinary, few, std::bit_ceil(n) - 1}) {
        if (n > 100 * tile && (mask == ordinary || mask == few)) continue;
        INFO("a ", name_of(type_of<K>), " mask of ", mask, " for ", n, " keys");
        ListsCheck<K> check(a_size, b_size, mask,
                            ++turn % 3 == 0 ? Order::descending : Order::ascending, device);
        check.merges();
        check.takes_sets();
        for (const std::size_t from : {std::size_t{0}, tile / 2 - 1, tile - 1, n / 2, n - n / 7})
          check.finds_one_swap(from);
        check.finds_disorder();
      }
    }
  });
}

}  // namespace kiln::harness
