// Vectors of the target's width, and stores that bypass the cache.
#pragma once

#include "kernels/cpu/block.hpp"

namespace kiln::skeleton {
inline namespace KILN_TARGET {

#if defined(__AVX512F__)
constexpr int vector_bytes = 64;
#elif defined(__AVX2__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif

template <class T, int Count>
struct VectorOf {
  typedef T type __attribute__((vector_size(sizeof(T) * Count)));  // NOLINT(modernize-use-using)
};
template <class T, int Count = vector_bytes / sizeof(T)>
using Vector = typename VectorOf<T, Count>::type;

template <class V>
KILN_FN V load_vector(const void* from) {
  V vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class V>
KILN_FN void store_vector(void* to, V vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

/// Lane k of the result is lane k - Distance of `v`, or one of `fill` below that.
template <int Distance, class V>
KILN_FN V shift_up(V v, V fill) {
  return [&]<int... K>(Indices<K...>) KILN_INLINE {
    return __builtin_shufflevector(fill, v, (int(sizeof...(K)) + K - Distance)...);
  }(typename CountUp<sizeof v / sizeof v[0]>::type{});
}

/// Copies one line to an aligned address without reading it into the cache first.
KILN_FN void stream_line(void* to, const void* from) {
  using V = Vector<long long>;
  for (int k = 0; k < line_bytes / vector_bytes; ++k) {
    const V vector = load_vector<V>(static_cast<const char*>(from) + k * sizeof(V));
    V* target = static_cast<V*>(to) + k;
#if defined(__clang__)
    __builtin_nontemporal_store(vector, target);
#elif defined(__AVX512F__)
    __builtin_ia32_movntdq512(target, vector);
#elif defined(__AVX2__)
    __builtin_ia32_movntdq256(target, vector);
#elif defined(__SSE2__)
    __builtin_ia32_movntdq(target, vector);
#else
    *target = vector;
#endif
  }
}

/// Orders this thread's streamed lines before whatever it does next.
KILN_FN void finish_streaming() {
#ifdef __SSE2__
  __builtin_ia32_sfence();
#endif
}

/// With `streaming`, the whole lines among the bytes bypass the cache.
KILN_BULKY_FN void copy_out(char* to, const char* from, u64 bytes, bool streaming) {
  u64 at = streaming ? lesser(-u64(to) % line_bytes, bytes) : bytes;
  if (at > 0) __builtin_memcpy(to, from, at);
  for (; at + line_bytes <= bytes; at += line_bytes) stream_line(to + at, from + at);
  if (at < bytes) __builtin_memcpy(to + at, from + at, bytes - at);
}

template <class T, class Out, class Field>
KILN_FN void store_member(T* to, const Out* out, Field member, int count, bool streaming) {
  if constexpr (sizeof(Out) != sizeof(T)) {
    KILN_INDEPENDENT
    for (int k = 0; k < count; ++k) to[k] = out[k].*member;
  } else {
    copy_out(reinterpret_cast<char*>(to), reinterpret_cast<const char*>(out), count * sizeof(T),
             streaming);
  }
}

template <class Row>
KILN_FN void store(const Row& row, i64 first, int count, const typename Row::Out* out,
                   bool streaming) {
  row.each_output(
      [&](auto* data, auto member) { store_member(data + first, out, member, count, streaming); });
}

}  // namespace KILN_TARGET
}  // namespace kiln::skeleton
