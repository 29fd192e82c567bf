// A seeded sequence of mixed operations, judged by std::unordered_map.
#include <algorithm>
#include <kiln/hash_map.hpp>
#include <random>
#include <unordered_map>

#include "harness/case.hpp"
#include "harness/kernel_test.hpp"

namespace kiln::harness {
namespace {

template <class K, class V>
class Sequence {
 public:
  Sequence(int variant, Device device)
      : table_({static_cast<HashVariant>(variant), 0.6, 0.9}, device), random_(variant) {}

  void run() {
    for (int step = 0; step < 36; ++step) {
      CAPTURE(step);
      draw(step % 12 == 7 ? 20'000 : random_() % 700, step);
      apply(step % 6);
      check();
    }
  }

 private:
  /// Keys repeat, and include those that the table uses as markers. Duplicates carry one value, so
  /// that it does not matter which wins; the values are small, so that sums are exact.
  void draw(std::size_t n, int step) {
    keys_.resize(n);
    values_.resize(n);
    for (std::size_t i = 0; i < n; ++i) {
      const std::uint64_t pick = random_() % (n > 1000 ? 15'000 : 900);
      keys_[i] = static_cast<K>(pick < 30       ? ~(pick % 3)
                                : pick % 2 == 0 ? (pick - 30) << 16
                                                : scramble(pick));
      values_[i] = static_cast<V>(
          static_cast<std::int64_t>(scramble(keys_[i] ^ static_cast<K>(step)) % 9) - 4);
    }
  }

  void apply(int operation) {
    if (operation == 0) table_.insert_or_assign(keys_, values_);
    if (operation == 1) table_.insert(keys_, values_);
    if (operation == 2) table_.erase(keys_);
    if (operation > 2)
      table_.insert_or_combine(keys_, values_, static_cast<Combine>(operation - 3));
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      const V value = values_[i];
      const auto [entry, is_new] = model_.emplace(keys_[i], value);
      V& held = entry->second;
      if (operation == 2) model_.erase(entry);
      else if (!is_new && operation != 1)
        held = operation == 0   ? value
               : operation == 3 ? held + value
               : operation == 4 ? std::min(held, value)
                                : std::max(held, value);
    }
  }

  void check() {
    REQUIRE(table_.size() == model_.size());
    REQUIRE(table_.load_factor() <= 0.9);
    const auto [keys, values] = table_.entries();
    const std::vector<V> held = values.to_host();
    std::unordered_map<K, V> listed;
    for (const K key : keys.to_host()) listed.emplace(key, held[listed.size()]);
    REQUIRE((listed == model_));

    draw(500, 0);
    std::vector<V> expected;
    std::vector<bool> present;
    for (const K key : keys_) {
      present.push_back(model_.contains(key));
      expected.push_back(present.back() ? model_[key] : V(77));
    }
    REQUIRE(table_.find(keys_, V(77)).to_host() == expected);
    REQUIRE(table_.contains(keys_).to_host() == present);
  }

  HashMap<K, V> table_;
  std::unordered_map<K, V> model_;
  std::mt19937_64 random_;
  std::vector<K> keys_;
  std::vector<V> values_;
};

}  // namespace

void test_hash_kernel(const Kernel& kernel, int variant, Device device) {
  if (kernel.type == std::string_view("u32")) {
    Sequence<std::uint32_t, std::uint32_t>(variant, device).run();
    Sequence<std::int32_t, float>(variant, device).run();
  } else {
    Sequence<std::uint64_t, double>(variant, device).run();
    Sequence<std::int64_t, std::int32_t>(variant, device).run();
    Sequence<std::uint32_t, std::int64_t>(variant, device).run();
  }
}

}  // namespace kiln::harness
