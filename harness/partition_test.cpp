#include <kiln/partition.hpp>

#include "families/partition/tuning.hpp"
#include "harness/kernel_test.hpp"
#include "harness/sort_reference.hpp"

namespace kiln::harness {
namespace {

/// A flag is any byte, and `eighths` of them are not zero.
template <class T>
void check_partition(std::size_t n, std::uint64_t eighths, Device device) {
  CAPTURE(n);
  CAPTURE(eighths);
  const std::vector<T> values = awkward_keys<T>(n + 1, ~std::uint64_t{0});
  std::vector<std::uint8_t> flags(n);
  std::vector<T> selected;
  std::vector<T> rejected;
  for (std::size_t i = 0; i < n; ++i) {
    flags[i] = scramble(i) % 8 < eighths ? 1 << i % 8 : 0;
    (flags[i] != 0 ? selected : rejected).push_back(values[i + 1]);
  }
  const auto given = DeviceVec<T>::from_host(values, device);
  const auto bytes = DeviceVec<std::uint8_t>::from_host(flags, device);
  const auto parts =
      partition(given.subview(1), {reinterpret_cast<const bool*>(bytes.data()), n, device});
  REQUIRE(have_same_bits(parts.selected.to_host(), selected));
  REQUIRE(have_same_bits(parts.rejected.to_host(), rejected));
}

}  // namespace

void test_partition_kernel(const Kernel& kernel, Device device) {
  namespace tuning = skeleton::tuning;
  with_each_key_type(kernel.type, [&]<class T>(T) {
    const std::size_t tile =
        std::size_t{tuning::partition_tile_threads} * tuning::partition_items(sizeof(T));
    for (const std::size_t n :
         {0UL, 1UL, 33UL, tile / 3, tile, tile + 1, 9 * tile + 5, 41 * tile + 77}) {
      for (const std::uint64_t eighths : {0, 3, 8}) check_partition<T>(n, eighths, device);
    }
    if (device != Device::cpu()) check_partition<T>(1100 * tile + 3, 5, device);
  });
}

}  // namespace kiln::harness
