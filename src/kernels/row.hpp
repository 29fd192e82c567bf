// What a skeleton may ask of a row. A row is a struct with:
//
//   arg                  its operands, laid out as the dispatcher packs them
//   In, Out              one element's inputs, and its results and reduction terms
//   each_input(f)        calls f(pointer, &In::member) for each vector that is read
//   each_output(f)       calls f(pointer, &Out::member) for each vector that is written
//   resolve()            fetches the scalars that live on the device
//   element(i, in, out)  the expression; false if a select drops the element
//   widest, loaded       bytes of its widest vector element, and bytes read per element
//
// A row with scalar results adds Totals, each_total(f) and finish(totals).
#pragma once

#include "kernels/operators.hpp"
#include "kernels/tuning.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// A value passed with the launch, or left on the device by earlier work.
template <class T>
struct Scalar {
  const T* on_device;
  T value;

  KILN_FN void resolve() {
    if (on_device) value = *on_device;
  }
};

/// A vector that is read as x[k].
template <class T>
struct Gathered {
  const T* data;
  u64 size;
  volatile u32* fault;

  template <class Index>
  KILN_FN T operator[](Index k) const {
    if (u64(i64(k)) < size) return data[k];
    *fault = 1;
    return T(0);
  }
};

template <class Row>
concept HasTotals = requires { typename Row::Totals; };

struct NoTotals {};
template <class Row>
struct TotalsType {
  using type = NoTotals;
};
template <HasTotals Row>
struct TotalsType<Row> {
  using type = typename Row::Totals;
};

/// The running reductions of a row. Does nothing for a row that has none.
template <class Row>
struct Accumulator {
  typename TotalsType<Row>::type totals;

  static KILN_FN Accumulator identity() {
    Accumulator result{};
    each([&](auto op, auto total, auto) { reset(op, result.totals.*total); });
    return result;
  }

  KILN_FN void add(const typename Row::Out& out) {
    each([&](auto op, auto total, auto term) {
      totals.*total = op.apply(totals.*total, out.*term);
    });
  }

  KILN_FN void merge(const Accumulator& other) {
    each([&](auto op, auto total, auto) {
      totals.*total = op.apply(totals.*total, other.totals.*total);
    });
  }

  template <class F>
  static KILN_FN void each([[maybe_unused]] F f) {
    if constexpr (HasTotals<Row>) Row::each_total(f);
  }

 private:
  template <class Op, class T>
  static KILN_FN void reset(Op, T& total) {
    total = Op::template identity<T>();
  }
};

template <class Row>
KILN_FN bool evaluate_one(const Row& row, i64 i, typename Row::Out& out) {
  typename Row::In in{};
  row.each_input([&](auto* data, auto member) { in.*member = data[i]; });
  return row.element(i, in, out);
}

template <class Row>
KILN_FN void store_one(const Row& row, i64 i, const typename Row::Out& out) {
  row.each_output([&](auto* data, auto member) { data[i] = out.*member; });
}

/// The sink of every sparse kernel: runs the row's expression on the finished product of row i.
template <class Row>
KILN_FN void take_product(const Row& row, i64 i, typename Row::T product, Accumulator<Row>& sums) {
  typename Row::Out out;
  row.element(i, {product}, out);
  store_one(row, i, out);
  sums.add(out);
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
