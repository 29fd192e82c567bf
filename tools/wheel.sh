#!/usr/bin/env bash
# Builds a manylinux_2_28 wheel with GPU kernels into dist/. It takes its compiler and an old glibc
# from conda-forge, and nvcc from this machine.
# Usage: tools/wheel.sh [PYTHON_VERSION] [MESON_OPTIONS], as in tools/wheel.sh 3.12 -Dgpu_archs=90
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

version=3.12
if [[ ${1:-} == 3.* ]]; then version=$1 && shift; fi
tools=$root/build/wheel-$version
if [[ ! -x $tools/bin/auditwheel ]]; then
  if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "A portable wheel needs micromamba, mamba or conda. For this machine alone: pip install ." >&2
    exit 1
  fi
  "$conda" create --quiet --yes --prefix "$tools" --override-channels --channel conda-forge \
    "python=$version" pip wheel auditwheel patchelf ninja pkg-config \
    gxx_linux-64=13 sysroot_linux-64=2.28 zlib eigen=3.4
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export PATH=$tools/bin:$PATH CXX=$tools/bin/x86_64-conda-linux-gnu-g++
export PKG_CONFIG_LIBDIR=$tools/lib/pkgconfig:$tools/share/pkgconfig
# A system with glibc 2.28 has no libstdc++ for C++20, so the module keeps a private one.
export LDFLAGS='-static-libstdc++ -Wl,--exclude-libs,libstdc++.a'
options=(-Dcuda=enabled "-Dgpu_archs=75,80,90" "$@")
python -m pip wheel --verbose --no-deps --wheel-dir "$work" \
  "${options[@]/#/--config-settings=setup-args=}" "$root"

# auditwheel would bundle libgomp under a new name, and beside PyTorch's it would start a second
# pool of threads. Under its own name, the copy that is loaded first serves both.
wheel unpack --dest "$work/unpacked" "$work"/kiln-*.whl
package=$(echo "$work"/unpacked/*/kiln)
mkdir "$package/_libs"
cp --dereference "$tools/lib/libgomp.so.1" "$root/packaging/libgomp.txt" "$package/_libs"
strip "$package"/_native.*.so "$package/_libs/libgomp.so.1"
patchelf --remove-rpath "$package/_libs/libgomp.so.1"
patchelf --force-rpath --set-rpath "\$ORIGIN/_libs" "$package"/_native.*.so
wheel pack --dest-dir "$work" "$package/.."
auditwheel repair --plat manylinux_2_28_x86_64 --only-plat --wheel-dir "$root/dist" "$work"/kiln-*.whl
