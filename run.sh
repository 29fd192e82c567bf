#!/usr/bin/env bash
# Sets up, builds into build/, then runs kiln-bench with the arguments, or one of these:
#   test [ARGS]       the test suite; ARGS go to `meson test`
#   lint              clang-format, clang-tidy, ruff and mypy
#   wheel [VERSION]   a manylinux wheel for that Python, into dist/
#   docs [FOLDER]     the manual as a site; by default in build/manual/
#   fetch [MATRIX]    download the study's matrices, or any GROUP/NAME, into matrices/
#   report [FILE]     charts and an HTML page from result files; by default all in results/
# KILN_SETUP holds extra arguments for the first `meson setup`.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=tools/setup.sh
source "$root/tools/setup.sh"
export NINJA_STATUS=${NINJA_STATUS:-'[%f/%t, %e s] '}

has_gpu() { [[ -e /dev/nvidiactl || -e /dev/dxg ]] || nvidia-smi -L >/dev/null 2>&1; }

# Sets build/ up for all machines, or with `this` only for this one. A build for all stays so, and
# either follows the GPUs that are present.
configure() {
  local build=$root/build gpus extra
  gpus=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null) || gpus=
  local trim=false
  [[ $1 != this || -n ${KILN_CPU_ISA:-} ]] || trim=true
  if [[ ! -f $build/build.ninja ]]; then
    read -ra extra <<<"${KILN_SETUP:-}"
    meson setup "$build" "$root" -Dthis_machine=$trim "${extra[@]}"
  elif [[ $trim == false && -f $build/trimmed ]]; then
    meson setup --reconfigure "$build" "$root" -Dthis_machine=false
  else
    [[ $gpus == "$(cat "$build/gpus" 2>/dev/null)" ]] || meson setup --reconfigure "$build" "$root"
    [[ -f $build/trimmed ]] || trim=false
  fi
  echo "$gpus" >"$build/gpus"
  if [[ $trim == true ]]; then touch "$build/trimmed"; else rm -f "$build/trimmed"; fi
}

# Everything but a command's own output goes to stderr, so `./run.sh multiply A.mtx > y.mtx` works.
build() {
  need_packages build
  need_python_tools build
  configure "$1" >&2
  ninja -C "$root/build" "${@:2}" >&2
}

# Without a GPU, a first tour gets a build of its own, which takes a quarter of the time.
if (($# == 0)) && [[ ! -f $root/build/build.ninja && -z ${KILN_SETUP:-}${KILN_CPU_ISA:-} ]] && ! has_gpu; then
  need_packages build
  need_python_tools build
  echo "There is no GPU here, so the tour is built for the CPU alone. That takes four to five CPU-minutes." >&2
  [[ -f $root/build/tour/build.ninja ]] ||
    meson setup "$root/build/tour" "$root" -Dtour=true -Dcuda=disabled -Dmpi=disabled -Dtests=disabled >&2
  ninja -C "$root/build/tour" bench/kiln-tour >&2
  exec "$root/build/tour/bench/kiln-tour"
fi

case ${1:-} in
  test)
    need_packages test
    need_python_tools test report docs
    build all
    status=0
    meson test -C "$root/build" --print-errorlogs "${@:2}" || status=$?
    python3 "$root/tools/count_tests.py" "$root/build/meson-logs/testlog.json"
    exit $status
    ;;
  lint)
    need_packages lint
    need_python_tools lint test report docs
    build all
    exec python3 "$root/tools/lint.py" "$root/build"
    ;;
  wheel)
    exec "$root/tools/wheel.sh" "${@:2}"
    ;;
  docs)
    need_packages docs
    need_python_tools build docs
    exec python3 -m sphinx --fresh-env --fail-on-warning --quiet --conf-dir "$root/docs/site" "$root" "${2:-$root/build/manual}"
    ;;
  fetch)
    need_python_tools build
    PYTHONPATH=$root/bench exec python3 -m study.fetch "${@:2}"
    ;;
  report)
    need_python_tools build report
    PYTHONPATH=$root/bench exec python3 -m study.report "${@:2}"
    ;;
  *)
    build this bench/kiln-bench
    exec "$root/build/bench/kiln-bench" "$@"
    ;;
esac
