// Lazy expressions that run as one kernel. Their operators and functions are those of the table's
// language: see chain_operators.hpp, which is generated from the same list.
#pragma once

#include <array>
#include <kiln/chain_operand.hpp>
#include <kiln/folded.hpp>

namespace kiln {

/// An expression that has not run yet. It borrows its vectors; the members from `collect` on run
/// it.
template <class T>
class [[nodiscard]] Chain {
  using Op = detail::Operation;
  using Domain = detail::Domain;

 public:
  using value_type = T;

  explicit Chain(View<const T> view) : tree_(detail::tree_of<T>(view)) {}
  explicit Chain(detail::Tree tree) : tree_(static_cast<detail::Tree&&>(tree)) {}
  /// A move copies too, so no chain is ever empty.
  Chain(const Chain&) = default;
  Chain& operator=(const Chain&) = default;
  ~Chain() = default;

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

  /// The same bits as another type of the same size.
  template <Element To>
  Chain<To> view() const {
    static_assert(sizeof(To) == sizeof(T) && !detail::Same<To, bool>,
                  "kiln: view keeps the size, and gives no bool; convert with kiln::cast");
    constexpr Op op = detail::Same<T, bool> ? Op::cast : Op::view;  // True is 1, whatever its byte.
    return Chain<To>(detail::Tree(op, type_of<To>, {tree_}));
  }

  /// Calls a generic lambda once, with this chain and the others, to extend the expression.
  template <class F, class... Others>
  auto transform(F f, Others&&... others) const {
    return f(*this, Chain<detail::ValueOf<Others>>(detail::tree_of<detail::ValueOf<Others>>(
                        static_cast<Others&&>(others)))...);
  }

  [[nodiscard]] DeviceVec<T> collect() const {
    return detail::call_chain({&tree_, 1}, {}, {}).template take<DeviceVec<T>>(0);
  }
  void collect_into(View<T> out) const { detail::run_chain(nullptr, {&tree_, 1}, {}, {out}); }
  void collect_into(Queue& queue, View<T> out) const {
    detail::run_chain(&queue, {&tree_, 1}, {}, {out});
  }

  /// The chain under a built-in fold, to be reduced or scanned. A sum or product of integers of
  /// under 32 bits has 64.
  template <Fold Which>
  auto fold() const {
    if constexpr (detail::widens(Which, type_of<T>)) {
      return widened().template fold<Which>();
    } else {
      using BuiltIn = detail::BuiltInFold<Which, T>;
      detail::require_domain<BuiltIn::domain, T>();
      return typename BuiltIn::type(detail::built_in_fold(Which, type_of<T>, false), 0, {tree_});
    }
  }

  /// sum(), argmax() and so on: a reduction for each `Fold`.
#define KILN_REDUCTION(name, ...)       \
  template <class = void>               \
  [[nodiscard]] auto name() const {     \
    return fold<Fold::name>().reduce(); \
  }
  KILN_EACH_FOLD(KILN_REDUCTION)
#undef KILN_REDUCTION

  /// Prefix sums.
  template <class = void>
  [[nodiscard]] auto exclusive_scan() const {
    return fold<Fold::sum>().exclusive_scan();
  }
  template <class = void>
  [[nodiscard]] auto inclusive_scan() const {
    return fold<Fold::sum>().inclusive_scan();
  }

  /// These take the folds whose result is a T.
  [[nodiscard]] T reduce(Fold fold) const { return under(fold).reduce(); }
  void reduce(Queue& queue, Fold fold, ScalarView<T> result) const {
    under(fold).reduce(queue, result);
  }
  [[nodiscard]] DeviceVec<T> exclusive_scan(Fold fold) const {
    return under(fold).exclusive_scan();
  }
  [[nodiscard]] DeviceVec<T> exclusive_scan(Fold fold, Scalar<T> init) const {
    return under(fold).exclusive_scan(init);
  }
  void exclusive_scan(Queue& queue, Fold fold, Scalar<T> init, View<T> out) const {
    under(fold).exclusive_scan(queue, init, out);
  }
  [[nodiscard]] DeviceVec<T> inclusive_scan(Fold fold) const {
    return under(fold).inclusive_scan();
  }
  [[nodiscard]] DeviceVec<T> inclusive_scan(Fold fold, Scalar<T> init) const {
    return under(fold).inclusive_scan(init);
  }
  void inclusive_scan(Queue& queue, Fold fold, Scalar<T> init, View<T> out) const {
    under(fold).inclusive_scan(queue, init, out);
  }

  /// The values where `keep` holds, in order.
  [[nodiscard]] DeviceVec<T> select(const Chain<bool>& keep) const {
    return detail::call_chain(with_predicate(keep), {&detail::select_family}, {})
        .template take<DeviceVec<T>>(0);
  }
  void select(Queue& queue, const Chain<bool>& keep, View<T> out,
              ScalarView<std::int64_t> count) const {
    detail::run_chain(&queue, with_predicate(keep), {&detail::select_family}, {out, count});
  }

 private:
  template <class U, class X>
  friend detail::Tree detail::tree_of(X&& x);

  template <Op Which, Domain In = Domain::Numeric, class X>
  Chain with(X&& x) const {
    return detail::apply<Which, In, false>(*this, static_cast<X&&>(x));
  }

  auto widened() const {
    using Wide = detail::Widened<T>;
    return Chain<Wide>(detail::Tree(Op::cast, type_of<Wide>, {tree_}));
  }
  Folded<T, T> under(Fold fold) const {
    return {detail::built_in_fold(fold, type_of<T>, true), 0, {tree_}};
  }
  template <class Keep>
  std::array<detail::Tree, 2> with_predicate(const Keep& keep) const {
    return {tree_, detail::tree_of<bool>(keep)};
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
  return Chain<T>(detail::Tree(detail::Operation::gather, View<const T>(source),
                               detail::tree_of<I>(static_cast<Index&&>(index))));
}

/// Before the keys that equal a value, or after them.
enum class SearchSide : std::uint8_t { left, right };

/// A table's `searchsorted`. On a vector, the row of that name runs at once.
template <detail::Lazy Sorted, class T>
Chain<std::int64_t> searchsorted(Sorted&& sorted, const Chain<T>& wanted,
                                 SearchSide side = SearchSide::left) {
  using detail::Operation;
  detail::require_lasting<Sorted>();
  detail::require_domain<detail::Domain::Numeric, T>();
  return Chain<std::int64_t>(
      detail::Tree(side == SearchSide::left ? Operation::search_left : Operation::search_right,
                   View<const T>(sorted), detail::tree_of<T>(wanted)));
}

/// Like `collect` and `reduce`, but only through a row of a table. Otherwise they throw, with the
/// row to add.
template <class T>
[[nodiscard]] DeviceVec<T> fused_collect(const Chain<T>& chain) {
  return detail::call_chain(std::array{detail::tree_of<T>(chain)}, {.table_only = true}, {})
      .template take<DeviceVec<T>>(0);
}
template <class T>
[[nodiscard]] T fused_reduce(const Chain<T>& chain, Fold fold = Fold::sum) {
  const detail::Sink sink{.family = &detail::reduce_family,
                          .fold = &detail::built_in_fold(fold, type_of<T>, true),
                          .table_only = true};
  return detail::call_chain(std::array{detail::tree_of<T>(chain)}, sink, {}).template take<T>(0);
}

/// Says which path `collect`, or that reduction, would take. It runs and compiles nothing.
template <class T>
[[nodiscard]] std::string explain(const Chain<T>& chain) {
  return detail::explain_chain(std::array{detail::tree_of<T>(chain)}, {});
}
template <class T>
[[nodiscard]] std::string explain(const Chain<T>& chain, Fold fold) {
  if (detail::widens(fold, type_of<T>)) return explain(cast<detail::Widened<T>>(chain), fold);
  return detail::explain_chain(
      std::array{detail::tree_of<T>(chain)},
      {&detail::reduce_family, &detail::built_in_fold(fold, type_of<T>, false)});
}

}  // namespace kiln
