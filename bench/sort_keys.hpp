// The synthetic keys of sorts, and the check of their result.
#pragma once

#include "bench/data.hpp"
#include "bench/text.hpp"

namespace kiln::bench {

/// Floats lie on both sides of zero, and are never zero.
template <class K>
struct Keys {
  const Data& data;
  int bits;

  K operator()(std::size_t i) const {
    if constexpr (std::is_floating_point_v<K>)
      return static_cast<K>(static_cast<double>(std::int64_t(data.bits(i) + (1UL << 63)) | 1) *
                            0x1p-50);
    else return static_cast<K>(data.bits(i) >> (64 - std::min<int>(bits, 8 * sizeof(K))));
  }

  std::string name() const {
    const bool is_narrowed = std::is_integral_v<K> && bits < int(8 * sizeof(K));
    return is_narrowed ? formatted("{}, below 2^{}", data.name(), bits) : data.name();
  }
};

/// Each segment's keys are in order and are the same multiset. Values, which start as positions,
/// have moved with them stably. `segment_of` gives the start of an element's segment.
template <class K, class V, class SegmentOf>
std::string verify_sorted(const DeviceVec<K>& keys, const DeviceVec<V>& values, Keys<K> given,
                          SegmentOf segment_of) {
  const DeviceVec<K> host_keys = on_host(keys);
  const DeviceVec<V> host_values = on_host(values);
  const K* k = host_keys.data();
  const V* v = host_values.data();
  std::size_t wrong = 0;
  std::uint64_t balance = 0;
#pragma omp parallel for reduction(+ : wrong, balance) firstprivate(segment_of)
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const std::size_t begin = segment_of(i);
    const auto mark = [&](K key) {
      return harness::scramble(detail::bits_of(key)) * (2 * begin + 1);
    };
    balance += mark(k[i]) - mark(given(i));
    wrong += i > begin && k[i - 1] > k[i] ? 1 : 0;
    if (v != nullptr)
      wrong += given(v[i]) != k[i] || std::size_t(v[i]) < begin ||
                       (i > begin && k[i - 1] == k[i] && v[i - 1] >= v[i])
                   ? 1
                   : 0;
  }
  return balance != 0 ? "keys were lost or changed" : describe_wrong(wrong);
}

}  // namespace kiln::bench
