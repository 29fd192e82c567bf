// How a reduction across ranks combines two values, with their types erased.
#pragma once

#include <cstring>
#include <kiln/types.hpp>

namespace kiln::detail {

/// Replaces `left` by its combination with `right`.
struct Combination {
  void (*apply)(void* left, const void* right, std::size_t bytes, const void* context);
  const void* context = nullptr;
};

/// For values that lie one after another. `combine` must outlive the result.
template <class T, class Combine>
Combination combination_of(const Combine& combine) {
  const auto apply = [](void* left, const void* right, std::size_t bytes, const void* context) {
    for (std::size_t at = 0; at < bytes; at += sizeof(T)) {
      T a, b;
      std::memcpy(&a, static_cast<char*>(left) + at, sizeof(T));
      std::memcpy(&b, static_cast<const char*>(right) + at, sizeof(T));
      a = (*static_cast<const Combine*>(context))(a, b);
      std::memcpy(static_cast<char*>(left) + at, &a, sizeof(T));
    }
  };
  return {apply, &combine};
}

template <Fold Which>
inline constexpr auto fold_of_two = []<class T>(T a, T b) -> T {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  if constexpr (Which == Fold::sum) return T(Wrapping(a) + Wrapping(b));
  else if constexpr (Which == Fold::prod) return T(Wrapping(a) * Wrapping(b));
  else if constexpr (Which == Fold::min) return b < a || b != b ? b : a;
  else if constexpr (Which == Fold::max) return b > a || b != b ? b : a;
  else if constexpr (Which == Fold::all || Which == Fold::bit_and) return T(a & b);
  else if constexpr (Which == Fold::any || Which == Fold::bit_or) return T(a | b);
  else {
    static_assert(Which == Fold::bit_xor,
                  "the results of this fold do not say enough; combine a struct of your own");
    return T(a ^ b);
  }
};

}  // namespace kiln::detail
