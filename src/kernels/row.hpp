// The contract between the front ends and the skeletons. For a table's row or a chain, a front end
// prints an `Expression`: lists of operands, and straight-line statements.
//
//   struct Dot : Expression {
//     using Inputs = Tuple<f32, f32>;
//     using Results = Tuple<f32>;
//     using Fold = ...;
//     static KILN_FN void element(auto& sink, i64 i, f32 a, f32 b) { sink.fold(a * b); }
//     static KILN_FN void finish(auto& sink, f32 total) { sink.store(total); }
//   };
//
// `element` takes the inputs and then the shared operands, and calls the sink's `store`, `fold` and
// `keep`. `finish` takes the fold's fields and then the shared operands. `Row<Dot>` makes of this
// all that a skeleton uses.
#pragma once

#include "kernels/fold.hpp"
#include "kernels/operands.hpp"
#include "kernels/shape.hpp"
#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// The lists stand in the order in which the operands are packed.
struct Expression {
  using Inputs = Tuple<>;   ///< The type of each vector that is read element by element.
  using Shared = Tuple<>;   ///< Scalars, gathered vectors and a hash table.
  using Own = Tuple<>;      ///< What only the skeleton reads, such as a matrix.
  using Outputs = Tuple<>;  ///< The type of each vector that is written.
  using Results = Tuple<>;  ///< The type of each scalar that is written, after any `Ends`.
  using Ends = Tuple<>;     ///< The type of each vector that is written for each segment.
  using Fold = NoFold;
};

/// What the statements leave for a skeleton.
template <class Values, class State = Tuple<>>
struct Sink {
  Values values;
  State term;
  bool kept = true;

  template <class... T>
  KILN_FN void store(T... stored) {
    values = tuple(stored...);
  }
  template <class... T>
  KILN_FN void fold(T... fields) {
    term = tuple(fields...);
  }
  KILN_FN void fold(State fields) { term = fields; }
  KILN_FN bool keep(bool keeps) { return kept = keeps; }
};

template <class... M>
KILN_SHARED_FN StructSize size_of_members(const Members<M...>* /*members*/) {
  return (StructSize{} + ... + sizeof(M));
}

template <class E, class = typename E::Inputs, class = typename E::Shared, class = typename E::Own,
          class = typename E::Outputs, class = typename E::Results,
          class = typename E::Fold::Fields>
struct Row;

template <class E, class... I, class... S, class... X, class... O, class... R, class... F>
struct Row<E, Members<I...>, Members<S...>, Members<X...>, Members<O...>, Members<R...>,
           Members<F...>> {
  using Source = E;
  using In = Tuple<Stored<typename I::Type>...>;
  using Out = Members<O...>;
  using Fold = FoldOf<typename E::Fold>;
  using State = typename Fold::State;
  using Element = Sink<Out, State>;

  static constexpr bool folds = sizeof...(F) > 0;
  static constexpr Shape shape =
      shape_from((StructSize{} + ... + sizeof(I)), (StructSize{} + ... + sizeof(O)),
                 (StructSize{} + ... + sizeof(F)),
                 (!(is_scalar<typename S::Type> || is_immediate<typename S::Type>) || ...),
                 !Fold::commutes, size_of_members(static_cast<typename E::Ends*>(nullptr)));
  static_assert(greater(shape.loaded, 1) == sizeof(In) && greater(shape.stored, 1) == sizeof(Out) &&
                greater(shape.state, 1) == sizeof(State));

  static constexpr int shared_at = sizeof...(I);
  static constexpr int own_at = shared_at + sizeof...(S);
  static constexpr int outputs_at = own_at + sizeof...(X);
  static constexpr int results_at = outputs_at + sizeof...(O);

  Tuple<const Stored<typename I::Type>*..., typename S::Type..., typename X::Type...,
        typename O::Type*..., typename R::Type*...>
      operands;

  /// Fetches the scalars that live on the device.
  KILN_FN void resolve() { (fetch(get<shared_at + S::index>(operands)), ...); }

  template <int K>
  KILN_FN const auto& own() const {
    return get<own_at + K>(operands);
  }

  /// Each calls f(pointer, member) with a vector or result, and the member that holds its value.
  template <class Function>
  KILN_FN void each_input([[maybe_unused]] Function f) const {
    (f(get<I::index>(operands), &Member<I::index, Stored<typename I::Type>>::value), ...);
  }
  template <class Function>
  KILN_FN void each_output([[maybe_unused]] Function f) const {
    (f(get<outputs_at + O::index>(operands), &O::value), ...);
  }
  template <class Function>
  KILN_FN void each_result([[maybe_unused]] Function f) const {
    (f(get<results_at + R::index>(operands), &R::value), ...);
  }

  KILN_FN In inputs([[maybe_unused]] i64 i) const { return {{get<I::index>(operands)[i]}...}; }

  /// Each calls f with the shared operands, after the inputs if those are given.
  template <class Function>
  KILN_FN auto with_operands([[maybe_unused]] const In& in, Function f) const {
    return f(get<I::index>(in)..., get<shared_at + S::index>(operands)...);
  }
  template <class Function>
  KILN_FN auto with_operands(Function f) const {
    return f(get<shared_at + S::index>(operands)...);
  }

  /// `targets` take the row's scatters.
  template <class... Targets>
  KILN_FN Element element(i64 i, [[maybe_unused]] const In& in, Targets&... targets) const {
    Element sink{};
    E::element(sink, i, get<I::index>(in)..., get<shared_at + S::index>(operands)..., targets...);
    return sink;
  }
  KILN_FN Element element(i64 i) const { return element(i, inputs(i)); }

  /// Calls f with the inputs at i and the shared operands. An input that f does not reach is not
  /// read.
  template <class Function>
  KILN_FN auto with_element([[maybe_unused]] i64 i, Function f) const {
    return f(get<I::index>(operands)[i]..., get<shared_at + S::index>(operands)...);
  }

  /// For a skeleton that computes a value of its own for the element.
  template <class T>
  KILN_FN Element element_with(i64 i, T computed) const {
    Element sink{};
    with_element(i,
                 [&](const auto&... rest) KILN_INLINE { E::element(sink, i, computed, rest...); });
    return sink;
  }

  /// What a finished state yields: a reduction's results, or one element of a scan.
  KILN_FN auto finished(const State& state) const {
    Sink<Choose<(sizeof...(R) > 0), Members<R...>, Out>> sink{};
    E::finish(sink, get<F::index>(state)..., get<shared_at + S::index>(operands)...);
    return sink.values;
  }
};

template <class Row>
KILN_FN void store_one(const Row& row, i64 i, const typename Row::Out& out) {
  row.each_output([&](auto* data, auto member) { data[i] = out.*member; });
}

template <class Row, class Values>
KILN_FN void store_results(const Row& row, const Values& values) {
  row.each_result([&](auto* result, auto member) { *result = values.*member; });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
