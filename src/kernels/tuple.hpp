// A tuple for kernels, which include no standard header. Its members lie in order, as a struct's
// do.
#pragma once

#include "kernels/target.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

template <int... K>
struct Indices {};

template <class Half, bool Odd>
struct Doubled;
template <int... K, bool Odd>
struct Doubled<Indices<K...>, Odd> {
  static constexpr int half = sizeof...(K);
  using type = Choose<Odd, Indices<K..., (half + K)..., 2 * half>, Indices<K..., (half + K)...>>;
};
template <int Count>
struct CountUp : Doubled<typename CountUp<Count / 2>::type, Count % 2 == 1> {};
template <>
struct CountUp<0> {
  using type = Indices<>;
};

template <int K, class T>
struct Member {
  static constexpr int index = K;
  using Type = T;
  T value;
};

/// Code that works on every member takes the pack of members from this type.
template <class... S>
struct Members : S... {
  static constexpr int size = sizeof...(S);
};

template <class Numbers, class... T>
struct Numbered;
template <int... K, class... T>
struct Numbered<Indices<K...>, T...> {
  using type = Members<Member<K, T>...>;
};

template <class... T>
using Tuple = typename Numbered<typename CountUp<sizeof...(T)>::type, T...>::type;

template <class... T>
KILN_FN Tuple<T...> tuple(T... values) {
  return {{values}...};
}

template <int K, class T>
KILN_FN T& get(Member<K, T>& member) {
  return member.value;
}
template <int K, class T>
KILN_FN const T& get(const Member<K, T>& member) {
  return member.value;
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
