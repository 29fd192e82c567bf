// The functions of kernels/vector_maths.hpp, under the names of the x86 vector ABI. It is built
// for AVX2 and for AVX-512.
#include "kernels/vector_maths.hpp"

#include "kernels/cpu/pack.hpp"

#ifdef KILN_HAS_LIBMVEC
namespace kiln::skeleton {
namespace {

/// Fills a whole vector with copies.
template <class T, class Part>
KILN_FN Vector<T> repeated(Part part) {
  if constexpr (is_same<Part, T>) {
    return part - Vector<T>{};  // Adding to zero would lose the sign of -0.
  } else {
    return [&]<int... K>(Indices<K...>) KILN_INLINE {
      return __builtin_shufflevector(part, part, K % (sizeof part / sizeof(T))...);
    }(typename CountUp<vector_bytes / sizeof(T)>::type{});
  }
}

template <class T, class Part, class F, class... Parts>
KILN_FN Part through(F widest, Parts... parts) {
  const Vector<T> results = widest(repeated<T>(parts)...);
  return load_vector<Part>(&results);
}

}  // namespace

#define KILN_TEXT(symbol) KILN_QUOTED(symbol)
#define KILN_QUOTED(symbol) #symbol
#define KILN_ARITY_v(...) __VA_ARGS__ a
#define KILN_ARITY_vv(...) __VA_ARGS__ a, __VA_ARGS__ b

#define KILN_FORM(T, Part, arity, name, prefix, tag)                                              \
  [[gnu::visibility("default")]] Part KILN_ENTRY(name##_##tag)(KILN_ARITY_##arity(Part)) __asm__( \
      prefix KILN_TEXT(KILN_OWN_LIBM(name)));                                                     \
  Part KILN_ENTRY(name##_##tag)(KILN_ARITY_##arity(Part)) {                                       \
    return through<T, Part>(KILN_ENTRY(name##_widest), KILN_ARITY_##arity());                     \
  }
#define KILN_VECTOR_FORM(T, arity, name, isa, lanes) \
  KILN_FORM(T, T##x##lanes, arity, name, "_ZGV" #isa "N" #lanes #arity "_", isa)
#define KILN_WIDEST(T, arity, name, isa, lanes)                                        \
  Vector<T> KILN_ENTRY(name##_widest)(KILN_ARITY_##arity(Vector<T>)) noexcept __asm__( \
      "_ZGV" #isa "N" #lanes #arity "_" #name);                                        \
  KILN_VECTOR_FORM(T, arity, name, isa, lanes)

using f32x4 = Vector<f32, 4>;
using f32x8 = Vector<f32, 8>;
using f32x16 = Vector<f32, 16>;
using f64x2 = Vector<f64, 2>;
using f64x4 = Vector<f64, 4>;
using f64x8 = Vector<f64, 8>;

#ifdef __AVX512F__
#define KILN_WIDE_FORMS(T, arity, name, in_256, in_512) \
  KILN_WIDEST(T, arity, name, e, in_512) KILN_VECTOR_FORM(T, arity, name, d, in_256)
#else
#define KILN_WIDE_FORMS(T, arity, name, in_256, in_512) KILN_WIDEST(T, arity, name, d, in_256)
#endif

#define KILN_FORMS(T, arity, name, in_128, in_256, in_512) \
  KILN_WIDE_FORMS(T, arity, name, in_256, in_512)          \
  KILN_VECTOR_FORM(T, arity, name, c, in_256)              \
  KILN_VECTOR_FORM(T, arity, name, b, in_128)              \
  KILN_FORM(T, T, arity, name, "", scalar)
#define KILN_UNARY(name, c_name) \
  KILN_FORMS(f32, v, c_name##f, 4, 8, 16) KILN_FORMS(f64, v, c_name, 2, 4, 8)
#define KILN_BINARY(name, c_name) \
  KILN_FORMS(f32, vv, c_name##f, 4, 8, 16) KILN_FORMS(f64, vv, c_name, 2, 4, 8)

KILN_UNARY_TRANSCENDENTALS(KILN_UNARY)
KILN_BINARY_TRANSCENDENTALS(KILN_BINARY)

}  // namespace kiln::skeleton
#endif
