#include "runtime/environment.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <array>
#include <cstdlib>

#include "kernels/host/isas.hpp"
#include "runtime/fail.hpp"

namespace kiln::detail {
namespace {

constexpr std::array isa_names{"baseline", "avx2", "avx512"};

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

}  // namespace kiln::detail
