#!/usr/bin/env bash
# Fuzzes the reader with libFuzzer, after ./run.sh has built the rest: tools/fuzz.sh mtx|gzip|tar [SECONDS]
# An input that fails lands in build/fuzz/; once fixed, it belongs in tests/fuzz/corpus/.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
kind=${1:?say mtx, gzip or tar}
mkdir -p "build/fuzz/$kind"
if [[ ! build/fuzz/fuzz_reader -nt $(ls -t src/io/* tests/fuzz/*.cpp | head -1) ]]; then
  clang++ -std=c++20 -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -fopenmp \
    -DKILN_FUZZING -Isrc -Isrc/include -Ibuild/src/include tests/fuzz/fuzz_reader.cpp \
    src/io/*.cpp build/src/libkiln.a -lz -ldl -o build/fuzz/fuzz_reader
fi
case $kind in
  mtx) cp tests/fuzz/corpus/*.mtx build/fuzz/mtx ;;
  gzip) cp tests/fuzz/corpus/*.gz build/fuzz/gzip ;;
  tar) cp tests/fuzz/corpus/*.tar build/fuzz/tar && export KILN_FUZZ_GZIP=1 ;;
esac
OMP_NUM_THREADS=1 exec build/fuzz/fuzz_reader "build/fuzz/$kind" -max_total_time="${2:-600}" -max_len=4096 \
  -timeout=20 -malloc_limit_mb=4096 -rss_limit_mb=8192 -artifact_prefix=build/fuzz/
