// What a row scatters to, as the host packs it, and how an element takes a value.
#pragma once

#include "families/hash/layout.hpp"
#include "families/scatter/tuning.hpp"
#include "kernels/row.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// An aggregate as data.
struct alignas(8) Rule {
  Update how;
  Number number;
};

template <class T, Update How>
struct Aggregate {
  using Value = T;
  /// What an f32 sum of many terms is kept in.
  using Wide = Choose<is_same<T, f32> && How == Update::sum, f64, T>;
  static constexpr Update how = How;

  KILN_FN explicit Aggregate(Rule /*rule*/ = {}) {}

  /// Calls f with the aggregate that is known when the kernel is compiled.
  template <class F>
  KILN_FN auto visit(F f) const {
    return f(*this);
  }

  static KILN_FN T identity() {
    if constexpr (How == Update::min) return op::highest<T>();
    else if constexpr (How == Update::max) return op::lowest<T>();
    else return T{};
  }

  template <class U>
  static KILN_FN U combine(U held, U value) {
    if constexpr (How == Update::assign) return value;
    else if constexpr (How == Update::min) return op::minimum(held, value);
    else if constexpr (How == Update::max) return op::maximum(held, value);
    else if constexpr (How == Update::bit_or) return op::bitwise_or(held, value);
    else return op::add(held, value);
  }
};

/// The sum, least or greatest of any number as wide as `Word`, as a rule says at run time.
template <class Word>
struct AnyAggregate {
  using Value = Word;
  using Wide = Word;
  Rule rule;

  KILN_FN explicit AnyAggregate(Rule given) : rule(given) {}

  template <class F>
  KILN_FN auto visit(F f) const {
    using Float = Choose<sizeof(Word) == 4, f32, f64>;
    using Signed = Choose<sizeof(Word) == 4, i32, i64>;
    if (rule.how == Update::sum)
      return rule.number.is_float ? f(Aggregate<Float, Update::sum>())
                                  : f(Aggregate<Word, Update::sum>());
    if (rule.number.is_float) return visit_extreme<Float>(f);
    return rule.number.is_signed ? visit_extreme<Signed>(f) : visit_extreme<Word>(f);
  }

  KILN_FN Word identity() const {
    return visit([](auto known) { return bit_cast<Word>(known.identity()); });
  }
  KILN_FN Word combine(Word held, Word value) const {
    return visit([&]<class A>(A) {
      using T = typename A::Value;
      return bit_cast<Word>(A::combine(bit_cast<T>(held), bit_cast<T>(value)));
    });
  }

 private:
  template <class T, class F>
  KILN_FN auto visit_extreme(F f) const {
    return rule.how == Update::min ? f(Aggregate<T, Update::min>())
                                   : f(Aggregate<T, Update::max>());
  }
};

template <class A>
struct Target {
  typename A::Value* data;
  u64 size;
  volatile u32* fault;
};

template <class Key, class A>
struct Groups {
  HashTable table;
  u64 limit;  ///< As in a `HashJob`.
  u32* fault;
  Rule rule;
};

template <class Operand>
constexpr bool has_table = false;
template <class Key, class A>
constexpr bool has_table<Groups<Key, A>> = true;
template <class... X>
constexpr bool has_table<Members<X...>> = (has_table<typename X::Type> || ...);

/// Combines a thread's consecutive updates of one place before `Writer` puts them anywhere. That
/// keeps sorted indices, and a single bin, fast.
template <class Writer>
class Holding : public Writer {
  using Place = typename Writer::Place;
  using Value = typename Writer::Value;

 public:
  KILN_FN explicit Holding(const Writer& writer) : Writer(writer) {}

  template <class Index>
  KILN_FN void update(Index index, Value value) {
    const auto place = Place(index);
    const bool is_same_place = holds_ && place == place_;
    if (!is_same_place) let_go();
    held_ = is_same_place ? this->aggregate.combine(held_, value) : value;
    place_ = place;
    holds_ = true;
  }

  KILN_FN void let_go() {
    if (holds_) this->put(place_, held_);
    holds_ = false;
  }

 private:
  Place place_{};
  Value held_{};
  bool holds_ = false;
};

template <class T>
KILN_SHARED_FN T declared();

/// A row with a writer for each of its targets, which `make` gives in their order.
template <class Row, class Make, class = typename Row::Source::Own>
struct Writing;
template <class Row, class Make, class... X>
struct Writing<Row, Make, Members<X...>> : Row {
  mutable Tuple<decltype(declared<Make&>()(declared<typename X::Type>()))...> writers;

  KILN_FN Writing(const Row& row, Make make)
      : Row(row), writers{{make(row.template own<X::index>())}...} {}

  KILN_FN auto element(i64 i, const typename Row::In& in) const {
    return Row::element(i, in, get<X::index>(writers)...);
  }
  template <class F>
  KILN_FN void each_writer(F f) const {
    (f(get<X::index>(writers)), ...);
  }
};

/// Stands for a vector while a row is only rehearsed.
struct Ignoring {
  template <class Index, class Value>
  KILN_FN void update(Index /*index*/, Value /*value*/) const {}
  KILN_FN void open() const {}
  KILN_FN void close() const {}
};

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
