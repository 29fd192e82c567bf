# Installs what run.sh needs. It is sourced, with $root set to the checkout.

has_program() { command -v "$1" >/dev/null; }
has_header() { "${CXX:-c++}" -std=c++20 -x c++ -E - <<<"#if !__has_include(<$1>)
#error
#endif" >/dev/null 2>&1; }
has_venv() { python3 -c 'import venv, ensurepip' 2>/dev/null; }
has_python_headers() { [[ -f $(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]]; }

# Prints the Debian package of each missing thing.
missing_packages() {
  case $1 in
    python)
      has_venv || echo python3 python3-venv
      ;;
    build)
      has_program "${CXX:-c++}" || echo g++
      has_program pkg-config || echo pkg-config
      has_header zlib.h || echo zlib1g-dev
      pkg-config --exists eigen3 2>/dev/null || echo libeigen3-dev
      has_header CLI/CLI.hpp || echo libcli11-dev
      has_header fmt/format.h || echo libfmt-dev
      has_header nlohmann/json.hpp || echo nlohmann-json3-dev
      has_header doctest/doctest.h || echo doctest-dev
      ;;
    peers)
      pkg-config --exists absl_flat_hash_map 2>/dev/null || echo libabsl-dev
      ;;
    test)
      has_program cmake || echo cmake
      has_python_headers || echo python3-dev
      has_program gfortran || echo gfortran
      has_program doxygen || echo doxygen
      has_program git || echo git
      has_program mpirun && has_program mpicxx || echo openmpi-bin libopenmpi-dev
      has_program mpirun.mpich && has_program mpicxx.mpich || echo mpich libmpich-dev
      has_program qemu-x86_64 || echo qemu-user
      ;;
    docs)
      has_program doxygen || echo doxygen
      ;;
    lint)
      has_python_headers || echo python3-dev
      has_program clang-tidy-22 || echo clang-tidy-22
      has_program mpicxx || echo libopenmpi-dev
      has_program clang++ || echo clang
      CXX=clang++ has_header omp.h || echo libomp-dev
      ;;
    sanitizers)
      clang++ -fsanitize=address -x c++ -o /dev/null - <<<"int main() {}" 2>/dev/null || echo libclang-rt-dev
      ;;
  esac
}

apt_install() {
  has_program apt-get || return 1
  if [[ -t 0 && -t 2 ]]; then
    read -rp "Install $* with apt? [Y/n] " answer
    [[ $answer != [nN]* ]] || return 1
  fi
  local as_root=()
  [[ $EUID == 0 ]] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >&2
}

# The build and the linters cannot do without theirs. Without the others, peers and some tests are left out.
need_packages() {
  local required optional=()
  read -rd '' -a required < <(missing_packages "$1") || true
  if [[ $1 == build && ! -f $root/build/build.ninja ]]; then
    read -rd '' -a optional < <(missing_packages peers) || true
  fi
  ((${#required[@]} + ${#optional[@]})) || return 0
  apt_install "${required[@]}" "${optional[@]}" && return 0
  echo "Please install these, or what your system calls them: ${required[*]} ${optional[*]}" >&2
  [[ ${#required[@]} == 0 || $1 == test ]]
}

need_python_tools() {
  local venv=$root/.venv group
  if [[ ! -x $venv/bin/pip ]]; then
    need_packages python
    if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
      echo "kiln needs Python 3.11 or later as python3; this is $(python3 --version)" >&2
      return 1
    fi
    python3 -m venv "$venv"
  fi
  export PATH=$venv/bin:$PATH
  for group in "$@"; do
    cmp -s "$root/tools/requirements/$group.txt" "$venv/$group.txt" && continue
    echo "Installing the $group tools into .venv" >&2
    python3 -m pip install --quiet --disable-pip-version-check -r "$root/tools/requirements/$group.txt" >&2
    cp "$root/tools/requirements/$group.txt" "$venv/$group.txt"
  done
}
