#include <kiln/join.hpp>
#include <map>

#include "harness/kernel_test.hpp"
#include "harness/sort_reference.hpp"

namespace kiln::harness {
namespace {

using Longs = std::vector<std::int64_t>;

template <class K>
std::pair<Longs, Longs> expected_join(const std::vector<K>& left, const std::vector<K>& right,
                                      Join how) {
  std::map<decltype(comparable(K())), Longs> rows;
  for (std::size_t r = 0; r < right.size(); ++r) {
    if (!std::isnan(comparable(right[r]))) rows[comparable(right[r])].push_back(std::int64_t(r));
  }
  Longs lefts;
  Longs rights;
  for (std::size_t l = 0; l < left.size(); ++l) {
    const auto found =
        std::isnan(comparable(left[l])) ? rows.end() : rows.find(comparable(left[l]));
    const bool has_match = found != rows.end();
    if (how == Join::semi || how == Join::anti) {
      if (has_match == (how == Join::semi)) lefts.push_back(std::int64_t(l));
      continue;
    }
    if (has_match) rights.insert(rights.end(), found->second.begin(), found->second.end());
    else if (how == Join::left) rights.push_back(-1);
    lefts.resize(rights.size(), std::int64_t(l));
  }
  return {lefts, rights};
}

template <class K>
void check_joins(const std::vector<K>& left, const std::vector<K>& right, Device device) {
  INFO(left.size(), " left and ", right.size(), " right keys of ", name_of(type_of<K>));
  const auto on_left = DeviceVec<K>::from_host(left, device);
  const auto on_right = DeviceVec<K>::from_host(right, device);
  for (const Join how : {Join::inner, Join::left, Join::semi, Join::anti}) {
    CAPTURE(how);
    const auto [lefts, rights] = expected_join(left, right, how);
    const Joined joined = join(on_left, on_right, how);
    REQUIRE(joined.left.to_host() == lefts);
    REQUIRE(joined.right.to_host() == rights);
  }
}

template <class K>
void check_key_type(Device device) {
  const auto check = [&](std::size_t left, std::size_t right, std::uint64_t mask) {
    CAPTURE(mask);
    check_joins(awkward_keys<K>(left, mask), awkward_keys<K>(right, mask), device);
  };
  for (const std::uint64_t mask : key_masks<K>()) {
    for (const auto& [left, right] :
         {std::pair{0, 0}, {0, 3}, {4, 0}, {1, 1}, {100, 7}, {1025, 300}, {30, 9000}})
      check(left, right, mask);
  }
  check(3, 20'000, 0);  // One hot key.
  if constexpr (sizeof(K) >= 4) {
    check(70'000, 70'001, 0x3ffff);
    std::vector<K> distinct(5000);
    for (std::size_t r = 0; r < distinct.size(); ++r)
      distinct[r] = from_bits<K>((r * 7919 + 1) % 0x4000);
    check_joins(awkward_keys<K>(device == Device::cpu() ? 40'000 : 1'200'000, 0x3fff), distinct,
                device);
  }
}

}  // namespace

void test_join_kernel(const Kernel& kernel, Device device) {
  with_each_ranked_type(kernel.type, [&]<class K>(K) { check_key_type<K>(device); });
}

}  // namespace kiln::harness
