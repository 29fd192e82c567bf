// Lazy expressions that run as one kernel. Their operators and functions are those of the table's
// language: see chain_operators.hpp, which is generated from the same list.
#pragma once

#include <kiln/chain_tree.hpp>

namespace kiln {
namespace detail {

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
// clang-format on

template <class X>
using ValueOf = typename Operand<std::remove_cvref_t<X>>::type;
template <class X>
concept Lazy = Operand<std::remove_cvref_t<X>>::lazy;
template <class... X>
concept AnyLazy = (Lazy<X> || ...) && ((Lazy<X> || std::is_arithmetic_v<ValueOf<X>>) && ...);

/// The type of the first operand that is not a plain number.
template <class A, class B = A>
struct Common {
  using type = ValueOf<std::conditional_t<Lazy<A> || !Lazy<B>, A, B>>;
};

template <class X>
constexpr void require_lasting() {
  static_assert(
      !Operand<std::remove_cvref_t<X>>::owning || std::is_lvalue_reference_v<X>,
      "kiln: a chain borrows its vectors, so it cannot take a temporary; give the vector a name");
}

/// An `int` takes its neighbour's type, as a literal does in a table.
template <class T, class X>
Tree tree_of(X&& x) {
  using Plain = std::remove_cvref_t<X>;
  require_lasting<X>();
  static_assert(Same<ValueOf<X>, T> || (Same<Plain, int> && !Same<T, bool>),
                "kiln: the operands of a chain must have one type; convert one with "
                "kiln::cast<T>(x), or write 2.0f for a float");
  if constexpr (Same<Plain, Chain<T>>) return x.tree_;
  else if constexpr (Same<Plain, DeviceScalar<T>>)
    return {Operation::scalar, std::as_const(x), Tree::no_length};
  else if constexpr (!Lazy<X>) return {Operation::scalar, static_cast<T>(x), Tree::no_length};
  else if constexpr (Same<ValueOf<X>, T>) return {Operation::element, View<const T>(x), x.size()};
  else return {};
}

template <Operation Op, Domain In, bool Predicate, class... X>
auto apply(X&&... x) {
  using T = typename Common<X...>::type;
  using Result = std::conditional_t<Predicate, bool, T>;
  static_assert(is_in<T>(In),
                "kiln: this operation does not take this type; for integers '/' is floor_divide");
  return Chain<Result>(Tree(Op, type_of<Result>, {tree_of<T>(static_cast<X&&>(x))...}));
}

}  // namespace detail

/// An expression that has not run yet. It borrows its vectors; the members from `collect` on run
/// it.
template <class T>
class [[nodiscard]] Chain {
  using Kind = detail::Sink::Kind;
  using Op = detail::Operation;
  using Domain = detail::Domain;

 public:
  using value_type = T;

  explicit Chain(View<const T> view) : tree_(detail::tree_of<T>(view)) {}
  explicit Chain(const detail::Tree& tree) : tree_(tree) {}

  // clang-format off
  template <class X> Chain add(X&& x) const { return with<Op::add>(static_cast<X&&>(x)); }
  template <class X> Chain sub(X&& x) const { return with<Op::subtract>(static_cast<X&&>(x)); }
  template <class X> Chain mul(X&& x) const { return with<Op::multiply>(static_cast<X&&>(x)); }
  template <class X> Chain div(X&& x) const { return with<Op::divide, Domain::Floating>(static_cast<X&&>(x)); }
  template <class X> Chain add_scalar(X&& x) const { return add(static_cast<X&&>(x)); }
  template <class X> Chain sub_scalar(X&& x) const { return sub(static_cast<X&&>(x)); }
  template <class X> Chain mul_scalar(X&& x) const { return mul(static_cast<X&&>(x)); }
  template <class X> Chain div_scalar(X&& x) const { return div(static_cast<X&&>(x)); }
  // clang-format on

  /// Calls a generic lambda once, with this chain and the others, to extend the expression.
  template <class F, class... Others>
  auto transform(F f, Others&&... others) const {
    return f(*this, Chain<detail::ValueOf<Others>>(detail::tree_of<detail::ValueOf<Others>>(
                        static_cast<Others&&>(others)))...);
  }

  [[nodiscard]] DeviceVec<T> collect() const { return call<DeviceVec<T>>({}); }
  void collect_into(View<T> out) const { detail::run_chain(nullptr, tree_, {}, {out}); }
  void collect_into(Queue& queue, View<T> out) const {
    detail::run_chain(&queue, tree_, {}, {out});
  }

  [[nodiscard]] T reduce(Fold fold) const { return call<T>(folding(Kind::reduce, fold)); }
  void reduce(Queue& queue, Fold fold, DeviceScalar<T>& result) const {
    detail::run_chain(&queue, tree_, folding(Kind::reduce, fold), {result});
  }
  [[nodiscard]] T sum() const { return reduce(Fold::sum); }
  [[nodiscard]] T prod() const { return reduce(Fold::prod); }
  [[nodiscard]] T min() const { return reduce(Fold::min); }
  [[nodiscard]] T max() const { return reduce(Fold::max); }

  [[nodiscard]] DeviceVec<T> exclusive_scan(Fold fold = Fold::sum) const {
    return exclusive_scan(fold, identity(fold));
  }
  [[nodiscard]] DeviceVec<T> exclusive_scan(Fold fold, Scalar<T> init) const {
    return call<DeviceVec<T>>(folding(Kind::exclusive_scan, fold), {init});
  }
  void exclusive_scan(Queue& queue, Fold fold, Scalar<T> init, View<T> out) const {
    detail::run_chain(&queue, tree_, folding(Kind::exclusive_scan, fold), {init, out});
  }
  [[nodiscard]] DeviceVec<T> inclusive_scan(Fold fold = Fold::sum) const {
    return inclusive_scan(fold, identity(fold));
  }
  [[nodiscard]] DeviceVec<T> inclusive_scan(Fold fold, Scalar<T> init) const {
    return call<DeviceVec<T>>(folding(Kind::inclusive_scan, fold), {init});
  }
  void inclusive_scan(Queue& queue, Fold fold, Scalar<T> init, View<T> out) const {
    detail::run_chain(&queue, tree_, folding(Kind::inclusive_scan, fold), {init, out});
  }

  /// The values where `keep` holds, in order.
  [[nodiscard]] DeviceVec<T> select(const Chain<bool>& keep) const {
    return call<DeviceVec<T>>(selecting(keep));
  }
  void select(Queue& queue, const Chain<bool>& keep, View<T> out,
              DeviceScalar<std::int64_t>& count) const {
    detail::run_chain(&queue, tree_, selecting(keep), {out, count});
  }

 private:
  template <class U, class X>
  friend detail::Tree detail::tree_of(X&& x);

  template <Op Which, Domain In = Domain::Numeric, class X>
  Chain with(X&& x) const {
    return detail::apply<Which, In, false>(*this, static_cast<X&&>(x));
  }

  template <class Result>
  Result call(const detail::Sink& sink, std::initializer_list<Argument> rest = {}) const {
    return detail::call_chain(tree_, sink, rest).template take<Result>(0);
  }

  static detail::Sink folding(Kind kind, Fold fold) {
    static_assert(
        !detail::Same<T, bool>,
        "kiln: a reduction or scan does not take bool; convert with kiln::cast<std::int64_t>(x)");
    return {kind, fold, {}, false};
  }
  template <class Keep>
  static detail::Sink selecting(const Keep& keep) {
    return {Kind::select, Fold::sum, detail::tree_of<bool>(keep), false};
  }
  static T identity(Fold fold) {
    return fold == Fold::min   ? detail::highest<T>
           : fold == Fold::max ? detail::lowest<T>
                               : T(fold == Fold::prod);
  }

  detail::Tree tree_;
};

/// 0, 1, ..., length - 1: a table's `i`.
inline Chain<std::int64_t> counting(std::size_t length) {
  return Chain<std::int64_t>(detail::Tree(detail::Operation::index, std::int64_t{0}, length));
}

/// The same value at every element. Without a length it takes that of its neighbours.
template <Element T>
Chain<T> constant(T value, std::size_t length = detail::Tree::no_length) {
  return Chain<T>(detail::Tree(detail::Operation::scalar, value, length));
}

/// Float to integer truncates and saturates, and NaN gives 0.
template <Element To, detail::Lazy X>
Chain<To> cast(X&& x) {
  const detail::Tree from = detail::tree_of<detail::ValueOf<X>>(static_cast<X&&>(x));
  return Chain<To>(detail::Same<To, detail::ValueOf<X>>
                       ? from
                       : detail::Tree(detail::Operation::cast, type_of<To>, {from}));
}

template <class C, class A, class B>
  requires detail::AnyLazy<C, A, B>
auto where(C&& condition, A&& a, B&& b) {
  using T = typename detail::Common<A, B>::type;
  return Chain<T>(detail::Tree(
      detail::Operation::where, type_of<T>,
      {detail::tree_of<bool>(static_cast<C&&>(condition)), detail::tree_of<T>(static_cast<A&&>(a)),
       detail::tree_of<T>(static_cast<B&&>(b))}));
}

/// A table's `source[index]`.
template <detail::Lazy Source, detail::Lazy Index>
auto take(Source&& source, Index&& index) {
  using T = detail::ValueOf<Source>;
  using I = detail::ValueOf<Index>;
  detail::require_lasting<Source>();
  static_assert(detail::is_in<I>(detail::Domain::Integer), "kiln: the index of take is an integer");
  return Chain<T>(
      detail::Tree(View<const T>(source), detail::tree_of<I>(static_cast<Index&&>(index))));
}

/// Like `collect` and `reduce`, but only through a row of a table. Otherwise they throw, with the
/// row to add.
template <class T>
[[nodiscard]] DeviceVec<T> fused_collect(const Chain<T>& chain) {
  return detail::call_chain(detail::tree_of<T>(chain),
                            {detail::Sink::Kind::map, Fold::sum, {}, true}, {})
      .template take<DeviceVec<T>>(0);
}
template <class T>
[[nodiscard]] T fused_reduce(const Chain<T>& chain, Fold fold = Fold::sum) {
  static_assert(!detail::Same<T, bool>, "kiln: a reduction does not take bool");
  return detail::call_chain(detail::tree_of<T>(chain), {detail::Sink::Kind::reduce, fold, {}, true},
                            {})
      .template take<T>(0);
}

/// Says which path `collect`, or that reduction, would take. It runs and compiles nothing.
template <class T>
[[nodiscard]] std::string explain(const Chain<T>& chain) {
  return detail::explain_chain(detail::tree_of<T>(chain), {});
}
template <class T>
[[nodiscard]] std::string explain(const Chain<T>& chain, Fold fold) {
  return detail::explain_chain(detail::tree_of<T>(chain),
                               {detail::Sink::Kind::reduce, fold, {}, false});
}

}  // namespace kiln
