#!/usr/bin/env bash
# Builds the CPU library and its tests with clang under ASan and UBSan, in the given folder, and runs them.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
source "$root/tools/setup.sh"
for group in build lint sanitizers; do need_packages $group; done
need_python_tools build

export KILN_REAL_CXX=clang++ KILN_CPU_ISA=baseline
# AVX2 even beside AVX-512, where the other tests of a build for this machine leave it out.
if grep -qw avx2 /proc/cpuinfo; then KILN_CPU_ISA=avx2; fi
if [[ ! -f $1/build.ninja ]]; then
  CXX="'$root/tools/unoptimised-c++'" meson setup "$1" "$root" -Dcuda=disabled -Dbench=disabled -Dwerror=true -Dhack_sizes=4,32 \
    -Dthis_machine=true -Dcpu_isa=$KILN_CPU_ISA \
    -Doptimization=0 -Db_sanitize=address,undefined -Db_lundef=false -Ddefault_library=shared \
    -Dcpp_args=-fno-sanitize-recover=all
fi
export LSAN_OPTIONS="suppressions='$root/tools/leak_suppressions.txt'"
# One test asks for an impossible allocation, which must fail rather than abort.
ASAN_OPTIONS=allocator_may_return_null=1 meson test -C "$1" --print-errorlogs --timeout-multiplier 3 --suite unit --suite fuzz
