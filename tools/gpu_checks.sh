#!/usr/bin/env bash
# What CI cannot run for want of a GPU: the suite through the embedded PTX alone, and under compute-sanitizer.
# Usage: tools/gpu_checks.sh [FOLDER], the folder that holds kernel-tests and kiln-tests; default build/tests.
set -uo pipefail
folder=${1:-build/tests}
export KILN_REQUIRE_GPU=1
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT

# Every kernel, unless KERNELS names some, and the library's cases that reach the remaining paths.
kernels=${KERNELS:-'*'}
library='*fused reduction give the same bits*,triplets*,no key or value*,windows leave*,a graph runs nothing*'
library+=',a random mix*,clustered rows*,popular columns*,values get the smallest*'
library+=',insert_or_combine groups*,a scatter out of range*,a count on the device*,empty segments*,bad offsets*,top_k runs*'
library+=',a key of several*,*length from the device*,a join *'
library+=',merged duplicates*,rows and columns are scaled*,a batch*,sparse products*,a sparse product takes*'
solvers='solvers converge with*,multigrid by aggregation*,multigrid follows*,ILU(0) is*,block Jacobi*,MINRES*'

# On a graph that loops, kiln's or not, racecheck (CUDA 13.0) crashes and memcheck reports valid
# addresses as illegal. KILN_TEST_LESSER_GPU feigns an older driver, on which kiln loops from the host.
looping_from_host=(env KILN_TEST_LESSER_GPU=1 "KILN_NVRTC=$(dirname "$(command -v nvcc)")/../lib64/libnvrtc.so")

check() {
  local name=$1
  shift
  if "$@" >"$logs/$name" 2>&1; then
    echo "ok      $name: $(grep -E '^[0-9]+ passed' "$logs/$name") (at $SECONDS s)"
  else
    echo "FAILED  $name"
    head -n 30 "$logs/$name"
    touch "$logs/failed"
  fi
}

# One at a time: processes that share a GPU slow each other down many times over.
for tool in memcheck racecheck initcheck synccheck; do
  # kiln asks whether the legacy stream is usable by a call that fails if it is not.
  sanitize=(compute-sanitizer --tool "$tool" --error-exitcode 1 --report-api-errors no)
  check "kernels $tool" "${sanitize[@]}" "$folder/kernel-tests" -tc="${kernels//,/ [cuda],} [cuda]"
  left_out='*[cpu]'
  # Racecheck (CUDA 13.0) loses track of a launch in this case's threads, and stalls.
  [[ $tool == racecheck ]] && left_out+=',a random mix with wrapped streams*'
  # A call with bad offsets leaves outputs unwritten, and this case copies them before it sees the error.
  [[ $tool == initcheck ]] && left_out+=',bad offsets*'
  check "library $tool" "${sanitize[@]}" "$folder/kiln-tests" -tc="$library" -tce="$left_out"
  check "solvers $tool" "${looping_from_host[@]}" "${sanitize[@]}" "$folder/kiln-tests" -tc="$solvers" -tce='*[cpu]'
done
for program in kernel-tests kiln-tests; do
  CUDA_FORCE_PTX_JIT=1 check "$program PTX" "$folder/$program" -tc='*[cuda]'
done
[[ ! -e $logs/failed ]]
