#include "families/top_k/tuning.hpp"
#include "harness/kernel_test.hpp"
#include "harness/sort_reference.hpp"

namespace kiln::harness {
namespace {

template <class K>
void check_top(const std::vector<K>& given, Order order, Device device) {
  const std::vector<K> keys(given.begin() + 1, given.end());
  const std::size_t n = keys.size();
  const std::vector<std::int64_t> sorted = stable_order(keys, order);
  const auto on_device = DeviceVec<K>::from_host(given, device);
  for (const std::size_t k :
       {std::size_t{0}, std::size_t{1}, std::size_t{10}, n / 900, n / 70, n / 30, n / 3, n}) {
    if (k > n) continue;
    CAPTURE(n);
    CAPTURE(k);
    const auto top = kiln::top_k(on_device.subview(1), k, order);
    REQUIRE(top.indices.to_host() == std::vector(sorted.begin(), sorted.begin() + k));
    const std::vector<K> values = top.values.to_host();
    REQUIRE(
        std::equal(values.begin(), values.end(), sorted.begin(), [&](K value, std::int64_t index) {
          return detail::bits_of(value) == detail::bits_of(keys[index]);
        }));
  }
}

template <class K>
void check_key_type(Device device) {
  constexpr std::size_t chunked = 2 * skeleton::tuning::least_selected;
  for (const std::size_t n : {std::size_t{0}, std::size_t{1}, std::size_t{100}, std::size_t{5000},
                              chunked - 1, 2 * chunked + 3})
    check_top(awkward_keys<K>(n + 1, ~std::uint64_t{0}),
              n % 2 == 0 ? Order::ascending : Order::descending, device);
  for (const std::uint64_t mask : {0x0UL, 0x3UL})
    check_top(awkward_keys<K>(chunked + 2, mask), Order::descending, device);
  if (device != Device::cpu()) {
    const std::size_t n = skeleton::tuning::least_chunked_bytes / std::max(sizeof(K), 4UL) + 38;
    for (const std::uint64_t mask : {~0UL, 0x301UL})
      check_top(awkward_keys<K>(n, mask), mask == ~0UL ? Order::ascending : Order::descending,
                device);
  }
  std::vector<K> rising(chunked + 2);
  for (std::size_t i = 0; i < rising.size(); ++i) rising[i] = K(decltype(comparable(K()))(i));
  for (const Order order : {Order::ascending, Order::descending}) check_top(rising, order, device);
  if constexpr (!std::is_integral_v<K>) {
    std::fill(rising.begin(), rising.end() - 3, K(NAN));
    check_top(rising, Order::descending, device);
  }
}

}  // namespace

void test_top_k_kernel(const Kernel& kernel, Device device) {
  with_each_key_type(kernel.type, [&]<class K>(K) { check_key_type<K>(device); });
}

}  // namespace kiln::harness
