// Single-pass scan. A thread scans its tile into a buffer, waits for the total before the tile, and
// adds that on the way out. The tile is read whole before it is written, so it works in place.
#pragma once

#include "kernels/cpu/look_back.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

/// Lane k of the result is lane k - Distance of `v`, or `fill` below that.
template <int Distance, class V>
KILN_FN V shift_up(V v, V fill) {
  constexpr int d = Distance;
  constexpr int lanes = sizeof(V) / sizeof(v[0]);
  if constexpr (lanes == 2) return __builtin_shufflevector(fill, v, 0, 2);
  else if constexpr (lanes == 4)
    return __builtin_shufflevector(fill, v, 4 - d, 5 - d, 6 - d, 7 - d);
  else
    return __builtin_shufflevector(fill, v, 8 - d, 9 - d, 10 - d, 11 - d, 12 - d, 13 - d, 14 - d,
                                   15 - d);
}

template <class Op, class V>
KILN_FN V apply_to_lanes(V a, V b) {
  if constexpr (is_same<Op, Sum>) return a + b;
  else if constexpr (is_same<Op, Prod>) return a * b;
  else if constexpr (is_same<Op, Min>) return ((a < b) | (a != a)) ? a : b;
  else return ((a > b) | (a != a)) ? a : b;
}

/// Replaces terms by their prefixes, counted from `carry`, and returns the total. The terms of a
/// vector are combined first, so only one operation in each vector waits for the previous one.
template <class Row, class T>
KILN_FN T scan_block(typename Row::Out* out, int count, T carry) {
  using Op = typename Row::Op;
  using Lane = Choose<is_signed<T> && (is_same<Op, Sum> || is_same<Op, Prod>), Bits<T>, T>;
  constexpr int lanes = lesser(int(vector_bytes / sizeof(T)), 8);
  using V = Vector<Lane, lanes>;
  const V none = V{} + Lane(Op::template identity<T>());
  V running = V{} + Lane(carry);
  int k = 0;
  for (; k + lanes <= count; k += lanes) {
    V v = load_vector<V>(out + k);
    v = apply_to_lanes<Op>(shift_up<1>(v, none), v);
    if constexpr (lanes > 2) v = apply_to_lanes<Op>(shift_up<2>(v, none), v);
    if constexpr (lanes > 4) v = apply_to_lanes<Op>(shift_up<4>(v, none), v);
    const V prefixes = apply_to_lanes<Op>(running, Row::inclusive ? v : shift_up<1>(v, none));
    store_vector(out + k, prefixes);
    running = apply_to_lanes<Op>(running, v[lanes - 1] - V{});
  }
  carry = T(running[0]);
  for (; k < count; ++k) {
    const T through = Op::apply(carry, out[k].out);
    out[k].out = Row::inclusive ? through : carry;
    carry = through;
  }
  return carry;
}

template <class Row>
inline void scan(const Launch& launch, Row row) {
  using Op = typename Row::Op;
  using T = typename Row::Value;
  constexpr int size = tile_size<Row>;
  constexpr int block = tuning::cpu_block;
  row.resolve();
  LookBack<Op, T> chain(row.arg.init.value);
  chain.run(launch.threads, divide_up(launch.n, size), [&](i64 tile) {
    alignas(line_bytes) typename Row::Out out[size];
    const i64 first = tile * size;
    const int count = int(lesser(launch.n - first, i64(size)));
    T total = Op::template identity<T>();
    for (int k = 0; k < count; k += block) {
      evaluate(row, first + k, lesser(count - k, block), out + k);
      total = scan_block<Row>(out + k, lesser(count - k, block), total);
    }
    const T before = chain.prefix(tile, total);
    for (int k = 0; k < count; k += block) {
      const int end = lesser(count, k + block);
      for (int j = k; j < end; ++j) out[j].out = Op::apply(before, out[j].out);
      store(row, first + k, end - k, out + k, launch.streaming);
    }
  });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
