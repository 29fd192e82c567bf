// Transcendental functions that vectorise, through glibc's libmvec. Each is within 4 units in the
// last place.
//
// libmvec's results differ from libm's, and a loop's last elements may not be vectorised. So the
// compiler is told of kiln's own functions instead, whose forms of every width, the scalar one too,
// call the widest of libmvec's. An element's value then never depends on its position.
#pragma once

#if defined(__AVX2__) && !defined(__CUDACC__)
#include <features.h>
#if __GLIBC__ * 100 + __GLIBC_MINOR__ >= 235
#define KILN_HAS_LIBMVEC
#endif
#endif

// X(name in the table, name in C). exp is kiln's own (kernels/exp.hpp), and log10 is left out
// because libmvec's misses some powers of ten.
// clang-format off
#define KILN_UNARY_TRANSCENDENTALS(X)                                                      \
  X(exp2, exp2) X(expm1, expm1) X(log, log) X(log2, log2) X(log1p, log1p)                  \
  X(sin, sin) X(cos, cos) X(tan, tan) X(arcsin, asin) X(arccos, acos) X(arctan, atan)      \
  X(sinh, sinh) X(cosh, cosh) X(tanh, tanh) X(erf, erf) X(erfc, erfc)
#define KILN_BINARY_TRANSCENDENTALS(X) X(arctan2, atan2) X(hypot, hypot) X(power, pow)
// clang-format on

/// kiln_expf_avx2, for one.
#define KILN_OWN_LIBM(c_name) KILN_ENTRY(kiln_##c_name)
