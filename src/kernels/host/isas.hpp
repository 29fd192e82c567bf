// Names the builds of one CPU entry point. KILN_ISAS has a bit for each instruction set that was
// built; one that was not runs the baseline's code.
#pragma once

#ifndef KILN_ISAS
#define KILN_ISAS 7
#endif

/// A build without baseline kernels runs only where it was made, and its one set stands in for
/// them.
#if KILN_ISAS & 1
#define KILN_BASELINE(name) name##_baseline
#elif KILN_ISAS & 2
#define KILN_BASELINE(name) name##_avx2
#else
#define KILN_BASELINE(name) name##_avx512
#endif
#if KILN_ISAS & 2
#define KILN_AVX2(name) name##_avx2
#else
#define KILN_AVX2(name) KILN_BASELINE(name)
#endif
#if KILN_ISAS & 4
#define KILN_AVX512(name) name##_avx512
#else
#define KILN_AVX512(name) KILN_BASELINE(name)
#endif

#define KILN_DECLARE_ISAS(name) name##_baseline, name##_avx2, name##_avx512
#define KILN_EACH_ISA(name) KILN_BASELINE(name), KILN_AVX2(name), KILN_AVX512(name)
