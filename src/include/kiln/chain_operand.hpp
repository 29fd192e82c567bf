// What may stand in a chain, and how it becomes a tree. Nothing here is public.
#pragma once

#include <kiln/chain_tree.hpp>

namespace kiln::detail {

template <class X>
struct Operand {
  static constexpr bool lazy = false;
  static constexpr bool owning = false;
  using type = X;
};
template <class T, bool Owning>
struct LazyOperand {
  static constexpr bool lazy = true;
  static constexpr bool owning = Owning;
  using type = std::remove_const_t<T>;
};
// clang-format off
template <class T> struct Operand<Chain<T>> : LazyOperand<T, false> {};
template <class T> struct Operand<View<T>> : LazyOperand<T, false> {};
template <class T> struct Operand<DeviceVec<T>> : LazyOperand<T, true> {};
template <class T> struct Operand<DeviceScalar<T>> : LazyOperand<T, true> {};
template <class T> struct Operand<ScalarView<T>> : LazyOperand<T, false> {};
// clang-format on

template <class X>
using ValueOf = typename Operand<std::remove_cvref_t<X>>::type;
template <class X>
concept Lazy = Operand<std::remove_cvref_t<X>>::lazy;
template <class... X>
concept AnyLazy = (Lazy<X> || ...) && ((Lazy<X> || std::is_arithmetic_v<ValueOf<X>>) && ...);

/// An `int` takes its neighbour's type, as a literal does in a table.
template <class X, class T>
concept OperandOf = Same<ValueOf<X>, T> || (Same<std::remove_cvref_t<X>, int> && !Same<T, bool>);

/// The type of the first operand that is not a plain number, or else of the first.
template <class A, class... Rest>
struct Common {
  using type = ValueOf<A>;
};
template <class A, class... Rest>
  requires(!Lazy<A> && (Lazy<Rest> || ...))
struct Common<A, Rest...> : Common<Rest...> {};

template <class X>
constexpr void require_lasting() {
  static_assert(
      !Operand<std::remove_cvref_t<X>>::owning || std::is_lvalue_reference_v<X>,
      "kiln: a chain borrows its vectors, so it cannot take a temporary; give the vector a name");
}

template <class T, class X>
Tree tree_of(X&& x) {
  using Plain = std::remove_cvref_t<X>;
  require_lasting<X>();
  static_assert(OperandOf<X, T>,
                "kiln: the operands of a chain must have one type; convert one with "
                "kiln::cast<T>(x), or write 2.0f for a float");
  if constexpr (!OperandOf<X, T>) return {};
  else if constexpr (Same<Plain, Chain<T>>) return x.tree_;
  else if constexpr (OnDevice<Plain, T>)
    return {Operation::scalar, std::as_const(x), Tree::no_length};
  else if constexpr (!Lazy<X>) return {Operation::scalar, Scalar<T>(x), Tree::no_length};
  else return {Operation::element, View<const T>(x), x.size()};
}

template <Operation Op, Domain In, bool Predicate, class... X>
auto apply(X&&... x) {
  using T = typename Common<X...>::type;
  using Result = std::conditional_t<Predicate, bool, T>;
  if constexpr (Op == Operation::divide)
    static_assert(is_in<T>(In), "kiln: '/' takes float or double; for integers write floor_divide");
  else require_domain<In, T>();
  return Chain<Result>(Tree(Op, type_of<Result>, {tree_of<T>(static_cast<X&&>(x))...}));
}

}  // namespace kiln::detail
