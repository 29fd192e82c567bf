#include "runtime/environment.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif
#include <omp.h>

#include <array>
#include <atomic>
#include <cstdlib>

#include "kernels/cpu/threads.hpp"
#include "kernels/host/isas.hpp"
#include "kernels/tuning.hpp"
#include "runtime/fail.hpp"
#include "runtime/fork.hpp"

namespace kiln {
namespace detail {
namespace {

constexpr std::array isa_names{"baseline", "avx2", "avx512"};

std::atomic<int> chosen_threads{0};

int best_isa() {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2"))
    return 0;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
  return avx512 ? 2 : 1;
#else
  return 0;
#endif
}

/// AMD's processors gather in microcode, and so do Intel's older ones, since the fix for Downfall.
/// The SERIALIZE instruction came with the first cores that need no such fix.
bool is_recent_intel() {
#ifdef __x86_64__
  __builtin_cpu_init();
  unsigned features[4] = {};
  __get_cpuid_count(7, 0, &features[0], &features[1], &features[2], &features[3]);
  return __builtin_cpu_is("intel") && (features[3] & bit_SERIALIZE) != 0;
#else
  return false;
#endif
}

int choose_isa() {
  const std::string_view wanted = environment("KILN_CPU_ISA");
  const int best = best_isa();
  if (wanted.empty()) return best;
  for (int isa = 0; isa < static_cast<int>(isa_names.size()); ++isa) {
    if (wanted != isa_names[isa]) continue;
    if (isa > best)
      fail("KILN_CPU_ISA is ", wanted, ", which this processor lacks; use ", isa_names[best]);
    return isa;
  }
  fail("KILN_CPU_ISA is '", wanted, "'; use baseline, avx2 or avx512");
}

}  // namespace

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

int cpu_isa() {
  static const int chosen = choose_isa();
  static const int isa = (KILN_ISAS >> chosen & 1) != 0 ? chosen : 0;
  return isa;
}

const char* cpu_isa_name() { return isa_names[cpu_isa()]; }

bool has_fast_gather() {
  static const bool fast = is_recent_intel();
  return fast;
}

int threads_for(std::size_t bytes) {
  return bytes < skeleton::tuning::cpu_parallel_bytes ? 1 : cpu_threads();
}

}  // namespace detail

int cpu_threads() {
  if (detail::fork_depth() > 0) return 1;  // libgomp would wait for threads that the child lacks.
  const int chosen = detail::chosen_threads.load(std::memory_order_relaxed);
  return chosen > 0 ? chosen : omp_get_max_threads();
}

void set_cpu_threads(int threads) {
  constexpr int most = 4096;
  if (threads < 0 || threads > most)
    detail::fail("set_cpu_threads takes 0 to ", most, ", not ", threads);
  detail::chosen_threads = threads;
}

}  // namespace kiln

void kiln_parallel_for(int threads, kiln::abi::i64 count, void (*call)(const void*, kiln::abi::i64),
                       const void* work) {
#pragma omp parallel for schedule(static) num_threads(threads)
  for (kiln::abi::i64 k = 0; k < count; ++k) call(work, k);
}
