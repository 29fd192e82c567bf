#!/usr/bin/env bash
# Sets up, builds into build/, then runs kiln-bench with the arguments, or one of these:
#   test [ARGS]       the test suite; ARGS go to `meson test`
#   lint              clang-format, clang-tidy, ruff and mypy
#   fetch [MATRIX]    download the study's matrices, or any GROUP/NAME, into matrices/
#   report [FILE]     charts and an HTML page from result files; by default all in results/
# KILN_SETUP holds extra arguments for the first `meson setup`.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=tools/setup.sh
source "$root/tools/setup.sh"

# Everything but a command's own output goes to stderr, so `./run.sh multiply A.mtx > y.mtx` works.
build() {
  need_packages build
  need_python_tools build
  if [[ ! -f $root/build/build.ninja ]]; then
    read -ra extra <<<"${KILN_SETUP:-}"
    meson setup "$root/build" "$root" "${extra[@]}" >&2
  fi
  ninja -C "$root/build" "$@" >&2
}

case ${1:-} in
  test)
    need_packages test
    need_python_tools test report
    build
    status=0
    meson test -C "$root/build" --print-errorlogs "${@:2}" || status=$?
    python3 "$root/tools/count_tests.py" "$root/build/meson-logs/testlog.json"
    exit $status
    ;;
  lint)
    need_packages lint
    need_python_tools lint test report
    build
    exec python3 "$root/tools/lint.py" "$root/build"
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
    build bench/kiln-bench
    exec "$root/build/bench/kiln-bench" "$@"
    ;;
esac
