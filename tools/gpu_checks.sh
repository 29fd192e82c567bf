#!/usr/bin/env bash
# What CI cannot run for want of a GPU: the suite through the embedded PTX alone, and under compute-sanitizer.
# Usage: tools/gpu_checks.sh [FOLDER], the folder that holds kernel-tests and kiln-tests; default build/tests.
set -uo pipefail
folder=${1:-build/tests}
export KILN_REQUIRE_GPU=1
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT

# The sanitizers are too slow for the large cases, and report the driver errors that two others provoke.
slow='large*,*impossible*,*after a fork*,*same bits on every run*,*two queues*,memory freed*'

check() {
  local name=$1
  shift
  if "$@" >"$logs/$name" 2>&1; then
    echo "ok      $name: $(grep -E '^[0-9]+ passed' "$logs/$name")"
  else
    echo "FAILED  $name"
    head -n 30 "$logs/$name"
    touch "$logs/failed"
  fi
}

for program in kernel-tests kiln-tests; do
  for tool in memcheck racecheck initcheck synccheck; do
    check "$program $tool" compute-sanitizer --tool $tool --error-exitcode 1 \
      "$folder/$program" -tc='*[cuda]' -tce="$slow" &
  done
done
wait
for program in kernel-tests kiln-tests; do
  CUDA_FORCE_PTX_JIT=1 check "$program PTX" "$folder/$program" -tc='*[cuda]'
done
[[ ! -e $logs/failed ]]
