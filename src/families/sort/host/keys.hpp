// What the families that order keys share on the host.
#pragma once

#include <array>
#include <atomic>
#include <kiln/order.hpp>

#include "families/sort/layout.hpp"
#include "runtime/workspace.hpp"

namespace kiln::detail {

/// The type whose kernels serve these keys.
Type sorted_as(Type key);
abi::KeyOrder key_order(Type key, Order order);

inline Type rank_type(Type key) { return size_of(key) == 8 ? Type::u64 : Type::u32; }
inline std::size_t rank_bytes(Type key) { return size_of(rank_type(key)); }

/// The kernels ROW_TYPE_VARIANT of one of kiln's own rows. Each is looked up once.
class KernelsByType {
 public:
  constexpr explicit KernelsByType(const char* row, const char* variant = "")
      : row_(row), variant_(variant) {}
  const Kernel& operator[](Type type);

 private:
  const char* row_;
  const char* variant_;
  std::atomic<const Kernel*> found_[static_cast<int>(Type::bf16) + 1] = {};
};

/// Checks the arguments of one call, and then begins it. It borrows their ranges.
class CheckedCall {
 public:
  explicit CheckedCall(const char* caller) : caller_(caller) {}

  /// All must be on one device, and nothing that is written may overlap anything else.
  CheckedCall& reads(const char* name, const Range& range) {
    return add({name, &range, true, false});
  }
  CheckedCall& writes(const char* name, const Range& range) {
    return add({name, &range, false, true});
  }
  CheckedCall& updates(const char* name, const Range& range) {
    return add({name, &range, true, true});
  }
  CheckedCall& writes_count(const Range& count);
  /// These concern the argument that was added last.
  CheckedCall& as_long_as(const char* name, const Range& other);
  CheckedCall& as_keys();
  CheckedCall& as_values();
  CheckedCall& of_type(Type type);

  QueueState& begin(Queue* queue, bool takes_length);

 private:
  struct Named {
    const char* name;
    const Range* range;
    bool is_read;
    bool is_written;
  };

  CheckedCall& add(const Named& argument);
  const Named& last() const { return arguments_[count_ - 1]; }

  const char* caller_;
  std::array<Named, 2 * most_key_fields + 4> arguments_;
  std::size_t count_ = 0;
  const Named* placed_ = nullptr;  ///< The first that has elements.
};

}  // namespace kiln::detail
