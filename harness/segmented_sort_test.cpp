#include <kiln/segmented_sort.hpp>

#include "families/segmented_sort/tuning.hpp"
#include "harness/kernel_test.hpp"
#include "harness/sort_reference.hpp"

namespace kiln::harness {
namespace {

namespace tuning = skeleton::tuning;
using Longs = std::vector<std::int64_t>;

constexpr std::int64_t tile = tuning::segment_sort_tile;
constexpr std::int64_t overhang = tuning::segment_overhang;

/// Rows of one width, or if that is zero, segments by offsets.
struct Cuts {
  Longs offsets{0};
  std::int64_t width = 0;

  Cuts& add(std::int64_t length, std::int64_t count = 1) {
    while (count-- > 0) offsets.push_back(offsets.back() + length);
    return *this;
  }
  Cuts& add_random(std::int64_t longest, std::int64_t total) {
    for (total += offsets.back(); offsets.back() < total;)
      add(std::int64_t(scramble(offsets.size()) % (longest + 1)));
    return *this;
  }
  static Cuts rows(std::int64_t width, std::int64_t count) {
    return Cuts{.width = width}.add(width, count);
  }
};

std::vector<Cuts> all_cuts(Device device) {
  constexpr std::int64_t stretch = tile - overhang;
  std::vector<Cuts> all{Cuts().add(0, 3), Cuts().add(0).add(1).add(0, 2).add(5).add(0),
                        Cuts().add(tile), Cuts().add(0).add(9 * tile + 1).add(0),
                        // Segments that end just within and just past what a tile can finish.
                        Cuts()
                            .add(stretch)
                            .add(tile)
                            .add(stretch + 1)
                            .add(0, 2000)
                            .add(stretch - overhang - 1)
                            .add(2 * stretch + overhang)
                            .add(3),
                        Cuts().add_random(6, 2 * tile).add(5 * tile).add_random(300, tile)};
  for (const std::int64_t longest : {12L, 70L, 300L, 900L, 2000L, 3 * tile})
    all.push_back(Cuts().add_random(longest, 3 * tile + 2 * longest));
  for (const std::int64_t width : {1L, 3L, 16L, 33L, 200L, tile, tile + 1})
    all.push_back(Cuts::rows(width, 2 * tile / width + 2));
  all.push_back(Cuts::rows(4 * tile + 7, 3));
  // Short inputs with long segments, which a GPU sorts by counting.
  all.push_back(Cuts().add(0).add(701).add(1).add(0));
  all.push_back(Cuts().add(3).add(tile + 300).add(0).add(40));
  all.push_back(Cuts().add(0, tuning::most_offsets_for_one_launch).add(tile / 2));
  all.push_back(Cuts()
                    .add_random(3, 2 * tuning::most_offsets_for_one_launch)
                    .add(2 * tile)
                    .add_random(300, tile));
  if (device != Device::cpu()) {
    for (const std::int64_t width : {5, 130})
      all.push_back(Cuts::rows(width, tuning::most_keys_in_short_rows / width + 1));
    all.push_back(Cuts::rows(1001, tuning::least_chunked_keys / 1000));
    all.push_back(Cuts::rows(5 * tuning::least_chunked_keys / 2 + 3, 4));
    all.push_back(Cuts().add_random(3000, 2'000'000).add(300'000));
  }
  return all;
}

template <class K>
class SegmentsCheck {
 public:
  SegmentsCheck(const Cuts& cuts, std::uint64_t mask, Order order, Device device)
      : cuts_(cuts),
        order_(order),
        device_(device),
        keys_(awkward_keys<K>(cuts.offsets.back(), mask)),
        sorted_(keys_.size()),
        offsets_(DeviceVec<std::int64_t>::from_host(cuts.offsets, device)),
        segments_(cuts.width > 0 ? Segments(cuts.width) : Segments(offsets_)) {
    std::iota(sorted_.begin(), sorted_.end(), 0);
    for (std::size_t s = 0; s + 1 < cuts.offsets.size(); ++s)
      std::stable_sort(sorted_.begin() + cuts.offsets[s], sorted_.begin() + cuts.offsets[s + 1],
                       [&](auto a, auto b) { return comes_before(keys_[a], keys_[b], order); });
  }

  void sorts() const {
    auto keys = on_device();
    REQUIRE(segmented_argsort(keys, segments_, order_).to_host() == as_indices(sorted_));
    segmented_sort(keys, segments_, order_);
    REQUIRE(have_same_bits(keys.to_host(), gathered(sorted_)));

    std::vector<std::uint32_t> places(keys_.size());
    std::iota(places.begin(), places.end(), 0);
    auto values = DeviceVec<std::uint32_t>::from_host(places, device_);
    keys = on_device();
    segmented_sort_by_key(keys, values, segments_, order_);
    REQUIRE(have_same_bits(keys.to_host(), gathered(sorted_)));
    REQUIRE(std::ranges::equal(values.to_host(), sorted_));
  }

  void finds_top(std::int64_t k) const {
    CAPTURE(k);
    Longs expected;
    for (std::size_t s = 0; s + 1 < cuts_.offsets.size(); ++s) {
      for (std::int64_t at = cuts_.offsets[s]; at < cuts_.offsets[s] + k; ++at)
        expected.push_back(at < cuts_.offsets[s + 1] ? sorted_[at] : -1);
    }
    const auto top = segmented_top_k(on_device(), segments_, k, order_);
    REQUIRE(top.indices.to_host() == as_indices(expected));
    REQUIRE(std::ranges::equal(top.values.to_host(), expected, [&](K value, std::int64_t index) {
      if (index < 0)
        return keys_.empty() || !comes_before(value, keys_[scramble(k) % keys_.size()], order_);
      return detail::bits_of(value) == detail::bits_of(keys_[index]);
    }));
  }

 private:
  DeviceVec<K> on_device() const { return DeviceVec<K>::from_host(keys_, device_); }

  Longs as_indices(Longs places) const {
    for (std::int64_t& place : places) place = cuts_.width > 0 ? place % cuts_.width : place;
    return places;
  }

  std::vector<K> gathered(const Longs& places) const {
    std::vector<K> keys;
    for (const std::int64_t place : places) keys.push_back(keys_[place]);
    return keys;
  }

  const Cuts& cuts_;
  Order order_;
  Device device_;
  std::vector<K> keys_;
  Longs sorted_;  ///< Places in the whole vector.
  DeviceVec<std::int64_t> offsets_;
  Segments segments_;
};

}  // namespace

void test_segmented_sort_kernel(const Kernel& kernel, Device device) {
  std::size_t turn = 0;
  with_each_ranked_type(kernel.type, [&]<class K>(K) {
    for (const Cuts& cuts : all_cuts(device)) {
      const auto n = cuts.offsets.back();
      const auto count = std::int64_t(cuts.offsets.size()) - 1;
      if (n > 100 * tile && !detail::Same<K, float, std::uint64_t>) continue;
      for (const std::uint64_t mask : key_masks<K>()) {
        if (n > 100 * tile && mask != key_masks<K>()[count % 3]) continue;
        INFO("a ", name_of(type_of<K>), " mask of ", mask, " for ", n, " keys in ", count,
             " segments");
        const SegmentsCheck<K> check(
            cuts, mask, ++turn % 2 == 0 ? Order::ascending : Order::descending, device);
        check.sorts();
        for (const std::int64_t k : {1L, 7L, n / count / 20 + 1, 3 * n / count / 4 + 1}) {
          if (cuts.width == 0 || k <= cuts.width) check.finds_top(k);
        }
      }
    }
  });
}

}  // namespace kiln::harness
