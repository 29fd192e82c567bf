#pragma once

#include <kiln/argument.hpp>

namespace kiln {

/// Its values come from the table's hash row: see kiln_patterns.hpp.
enum class HashVariant : int;

struct HashOptions {
  HashVariant variant{};
  double min_load = 0.55;  ///< What a table grows to. Left alone, it follows a lower maximum.
  double max_load = 0.85;  ///< What makes it grow; at most 0.95.
};

/// How an insert combines a value with the one that its key already has.
enum class Combine : std::uint8_t { sum, min, max };

namespace detail {

struct HashState;

enum class Insertion : std::uint8_t { assign, keep, sum, min, max };

class KILN_API HashCore {
 public:
  HashCore(Type key, Type value, const HashOptions& options, Device device);
  HashCore(HashCore&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  HashCore& operator=(HashCore&& other) noexcept;
  ~HashCore();

  /// With `rejected` it never grows.
  void insert(Queue* queue, Range keys, Range values, Insertion how, const Range* rejected);
  void find(Queue* queue, Range keys, const Range* values, std::uint64_t missing,
            const Range* found) const;
  void erase(Queue* queue, Range keys);
  void extract(Queue* queue, Range keys, Range values) const;
  void reserve(std::size_t count);
  void clear(Queue* queue);
  std::size_t size() const;
  std::size_t capacity() const;
  Range operand() const;

 private:
  HashState& state() const;
  bool group(QueueState& queue, Range keys, Range values, Insertion how);
  void put(QueueState& on, Range keys, Range values, Insertion how, const Range* rejected);

  HashState* state_;
};

/// A vector or view on the table's device, or a host array, which is copied there.
template <class T>
class Batch {
 public:
  Batch(View<const T> view) : view_(view) {}
  Batch(View<T> view) : view_(view) {}
  Batch(const DeviceVec<T>& vector) : view_(vector) {}
  template <class Array>
    requires std::is_convertible_v<const Array&, std::span<const T>>
  Batch(const Array& host)
      : view_(std::data(host), std::size(host), Device::cpu()), on_host_(true) {}
  Batch(std::initializer_list<T> host) : Batch(std::span<const T>(host.begin(), host.size())) {}

  Range on(Device device) {
    if (!on_host_ || device == Device::cpu()) return view_;
    copy_ = DeviceVec<T>(view_, device);
    return copy_.view();
  }

 private:
  View<const T> view_;
  bool on_host_ = false;
  DeviceVec<T> copy_;
};

}  // namespace detail

/// A hash table in device memory, worked on in batches. Keys are 32- or 64-bit integers; values are
/// those or floats. A batch has the result of inserting its pairs one after another.
template <class K, class V>
class HashMap {
  static_assert(Element<K> && std::is_integral_v<K> && sizeof(K) >= 4,
                "a HashMap's keys are 32- or 64-bit integers");
  static_assert(Element<V> && sizeof(V) >= 4,
                "a HashMap's values are 32- or 64-bit integers or floats");
  using Keys = detail::Batch<K>;
  using Values = detail::Batch<V>;
  using How = detail::Insertion;

 public:
  using key_type = K;
  using mapped_type = V;

  struct Entries {
    DeviceVec<K> keys;
    DeviceVec<V> values;
  };

  HashMap() : HashMap(HashOptions{}) {}
  explicit HashMap(Device device) : HashMap({}, device) {}
  explicit HashMap(const HashOptions& options, Device device = default_device())
      : core_(type_of<K>, type_of<V>, options, device) {}

  // An insert grows the table as needed, and may wait for the device unless reserved room covers
  // it. A graph can hold `insert_or_assign` and `insert_or_combine` after `reserve`: there they
  // never grow it, and a key that does not fit makes the next wait throw.

  /// A key that is present takes the new value.
  void insert_or_assign(Keys keys, Values values) { put(keys, values, How::assign); }
  void insert_or_assign(Queue& queue, View<const K> keys, View<const V> values) {
    core_.insert(&queue, keys, values, How::assign, nullptr);
  }

  /// A key that is present keeps its value.
  void insert(Keys keys, Values values) { put(keys, values, How::keep); }
  void insert(Queue& queue, View<const K> keys, View<const V> values) {
    core_.insert(&queue, keys, values, How::keep, nullptr);
  }

  /// Each key gets the sum, least or greatest of its values, the one it had included: a group-by.
  void insert_or_combine(Keys keys, Values values, Combine how) {
    put(keys, values, insertion(how));
  }
  void insert_or_combine(Queue& queue, View<const K> keys, View<const V> values, Combine how) {
    core_.insert(&queue, keys, values, insertion(how), nullptr);
  }

  /// Like `insert`, but it never grows or waits, so a graph can hold it. It fills the table to its
  /// maximum load, and sets `rejected` to the number of the batch's elements that did not fit.
  void try_insert(Queue& queue, View<const K> keys, View<const V> values,
                  ScalarView<std::int64_t> rejected) {
    const detail::Range count = rejected.view();
    core_.insert(&queue, keys, values, How::keep, &count);
  }

  [[nodiscard]] DeviceVec<V> find(Keys keys, V missing) const {
    const detail::Range wanted = keys.on(device());
    auto values = DeviceVec<V>::uninitialized(wanted.size, device());
    const detail::Range out = values.view();
    core_.find(nullptr, wanted, &out, detail::bits_of(missing), nullptr);
    return values;
  }
  void find(Queue& queue, View<const K> keys, V missing, View<V> values) const {
    const detail::Range out = values;
    core_.find(&queue, keys, &out, detail::bits_of(missing), nullptr);
  }

  [[nodiscard]] DeviceVec<bool> contains(Keys keys) const {
    const detail::Range wanted = keys.on(device());
    auto found = DeviceVec<bool>::uninitialized(wanted.size, device());
    const detail::Range out = found.view();
    core_.find(nullptr, wanted, nullptr, 0, &out);
    return found;
  }
  void contains(Queue& queue, View<const K> keys, View<bool> found) const {
    const detail::Range out = found;
    core_.find(&queue, keys, nullptr, 0, &out);
  }

  void erase(Keys keys) { core_.erase(nullptr, keys.on(device())); }
  void erase(Queue& queue, View<const K> keys) { core_.erase(&queue, keys); }

  /// In no particular order.
  [[nodiscard]] Entries entries() const {
    const std::size_t count = size();
    Entries all{DeviceVec<K>::uninitialized(count, device()),
                DeviceVec<V>::uninitialized(count, device())};
    core_.extract(nullptr, all.keys.view(), all.values.view());
    return all;
  }

  /// Makes room for `count` entries at the maximum load. The table never shrinks below that.
  void reserve(std::size_t count) { core_.reserve(count); }
  void clear() { core_.clear(nullptr); }
  void clear(Queue& queue) { core_.clear(&queue); }

  /// Waits for all earlier work on the device.
  std::size_t size() const { return core_.size(); }
  bool empty() const { return size() == 0; }
  /// The number of slots.
  std::size_t capacity() const { return core_.capacity(); }
  double load_factor() const {
    return static_cast<double>(size()) / static_cast<double>(capacity());
  }
  Device device() const { return core_.operand().device; }

  operator Argument() const {
    return {detail::ArgumentKind::table, core_.operand(), static_cast<std::uint64_t>(type_of<K>)};
  }

 private:
  static How insertion(Combine how) {
    return how == Combine::sum ? How::sum : how == Combine::min ? How::min : How::max;
  }
  void put(Keys& keys, Values& values, How how) {
    core_.insert(nullptr, keys.on(device()), values.on(device()), how, nullptr);
  }

  detail::HashCore core_;
};

}  // namespace kiln
