#!/usr/bin/env bash
# Installs what is missing on Debian or Ubuntu and builds into build/.
#   ./build.sh             then runs the first example
#   ./build.sh test        then runs the tests
#   ./build.sh libraries   only installs, for a build by pip
# Further arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")"

testing=OFF
case "${1:-}" in
test) testing=ON && shift ;;
"" | -D* | libraries) ;;
*) echo "usage: $0 [test | libraries] [-DOPTION=VALUE]..." >&2 && exit 2 ;;
esac

packages=(build-essential cmake ninja-build pkg-config ocl-icd-opencl-dev libclfft-dev libclblast-dev libgsl-dev
    libcairo2-dev libfftw3-dev libinih-dev libjansson-dev libmagic-dev libpng-dev libtiff-dev libxrl-dev libhdf5-dev)
packages+=(libcharls-dev libexpat1-dev libnifti2-dev libopenjp2-7-dev zlib1g-dev)
packages+=(fonts-dejavu-core libmicrohttpd-dev libzstd-dev bitshuffle hdf5-filter-plugin hdf5-filter-plugin-blosc-serial)
if [ $testing = ON ]; then
    packages+=(pocl-opencl-icd libcmocka-dev libopenmpi-dev openmpi-bin python3-numpy python3-scipy
        python3-tifffile python3-h5py python3-pil python3-xarray)
fi

install() {
    local missing=() root=()
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu. The build needs the likes of: $*" >&2
        return
    fi
    for package in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing with apt-get: ${missing[*]}"
    [ "$(id -u)" = 0 ] || root=(sudo)
    "${root[@]}" apt-get update -qq
    "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

install "${packages[@]}"
[ "${1:-}" != libraries ] || exit 0
# Debian 13 has no Oclgrind; the test that uses it then skips.
if [ $testing = ON ] && apt-cache show oclgrind 2>/dev/null | grep '^Filename:' >/dev/null; then
    install oclgrind
fi
generator=()
[ -e build/CMakeCache.txt ] || generator=(-G Ninja)
cmake -B build "${generator[@]}" -DSYRISC_TESTS=$testing "$@"
cmake --build build --parallel "$(nproc)"

if [ $testing = ON ]; then
    ctest --test-dir build --parallel "$(nproc)" --output-on-failure
    exit
fi
if ! build/syrisc devices --json | grep -q '"index"'; then
    echo "There is no OpenCL device yet; PoCL makes one of the CPU."
    install pocl-opencl-icd
fi
(cd build && ./syrisc run ../examples/sample.ini)
echo "The picture is $PWD/build/sample.png, and the command is $PWD/build/syrisc."
