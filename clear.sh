#!/usr/bin/env bash
# Removes the build and the results. Downloaded matrices and the Python tools stay.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"
rm -rf build results
