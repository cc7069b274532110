# shellcheck shell=bash
# For the set-up scripts to source. Where there is no apt, CMake fetches pinned copies of Eigen, Catch2
# and Google Benchmark instead, and leaves out what needs any other missing library.

# GCC 16 and CMake 4.4 are the user's own: Debian's are older.
build_packages=(make libeigen3-dev)
test_packages=(catch2 git python3 nlohmann-json3-dev libcli11-dev libcsv-dev libopenmpi-dev openmpi-bin
               libopenblas-dev)
clang_packages=(clang-22 libclang-rt-22-dev)
aarch64_packages=(g++-aarch64-linux-gnu qemu-user)
peer_packages=(libbenchmark-dev libceres-dev libgsl-dev libcminpack-dev liblbfgspp-dev liblbfgs-dev
               liblbfgsb-dev)

# Installs those of the named Debian packages that are missing.
install_packages() {
  command -v apt-get >/dev/null || return 0
  local package missing=() as_root=()
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

cores=$(getconf _NPROCESSORS_ONLN)
