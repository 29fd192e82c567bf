#include "families/sort/tuning.hpp"
#include "harness/kernel_test.hpp"
#include "harness/sort_reference.hpp"

namespace kiln::harness {
namespace {

template <class K, class V>
void check_sort(std::size_t n, std::uint64_t mask, Order order, bool with_values, Device device) {
  CAPTURE(n);
  CAPTURE(mask);
  const std::vector<K> given = awkward_keys<K>(n + 1, mask);
  const std::vector<K> unsorted(given.begin() + 1, given.end());
  std::vector<V> positions(n);
  std::iota(positions.begin(), positions.end(), 0);
  auto keys = DeviceVec<K>::from_host(given, device);
  auto values = DeviceVec<V>::from_host(positions, device);
  if (with_values) sort_by_key(keys.subview(1), values, order);
  else sort(keys.subview(1), order);

  std::vector<K> expected{given[0]};
  const std::vector<std::int64_t> indices = stable_order(unsorted, order);
  for (const std::int64_t index : indices) expected.push_back(unsorted[index]);
  REQUIRE(have_same_bits(keys.to_host(), expected));
  if (with_values) REQUIRE(values.to_host() == std::vector<V>(indices.begin(), indices.end()));
}

template <class K>
void check_key_type(int value_bytes, Device device) {
  namespace tuning = skeleton::tuning;
  const std::size_t tile = tuning::sort_tiling(sizeof(K), value_bytes).tile();
  const std::size_t block = tuning::most_merge_tile;
  const std::size_t merged = device == Device::cpu() ? 2 * tile : tuning::most_merged(sizeof(K));
  const std::size_t longest = (device == Device::cpu() ? 12 : tuning::sort_spread_tiles) * tile;
  const auto check = value_bytes == 8 ? check_sort<K, std::int64_t> : check_sort<K, std::uint32_t>;
  int turn = 0;
  const auto order = [&] { return ++turn % 2 == 0 ? Order::ascending : Order::descending; };
  for (const std::size_t n :
       {std::size_t{0}, std::size_t{1}, std::size_t{2}, std::size_t{33}, block / 4, block,
        block + 1, 9 * block + 5, merged / 2 + 1, merged, merged + 1, longest + 5}) {
    check(n, ~std::uint64_t{0}, order(), value_bytes > 0, device);
  }
  if (device != Device::cpu() && sizeof(K) >= 4 && sizeof(K) + value_bytes > 4)
    check(tuning::least_long_sort + 1, std::is_integral_v<K> ? 0xffff00ff : ~std::uint64_t{0},
          order(), value_bytes > 0, device);
  // Floats with this mask hold no NaN, which would send them to the radix sort.
  const std::uint64_t ordinary = ~(std::uint64_t{1} << (8 * sizeof(K) - 3));
  for (const std::size_t n : {3, 8, 17, 31, 65, 100, 129, 256, 257, 1000, 60'001})
    check(n, ordinary, order(), value_bytes > 0, device);
  // None, one, two and three digits vary, and they are not always the lowest.
  for (const std::uint64_t mask :
       {0x0UL, 0x3UL, 0xff00UL, 0x81000000UL, 0xffffUL, 0x0f00ff0fUL, 0x00ffff01UL}) {
    for (const std::size_t n : {block / 5, 3 * block - 1, merged + 7})
      check(n, mask, order(), value_bytes > 0, device);
  }
}

}  // namespace

void test_sort_kernel(const Kernel& kernel, Device device) {
  with_each_key_type(kernel.type, [&]<class K>(K) { check_key_type<K>(kernel.code.size, device); });
}

}  // namespace kiln::harness
