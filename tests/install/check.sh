#!/usr/bin/env bash
# Proves that the installed tree and the unpacked Debian package work outside the checkout.
# Usage: tests/install/check.sh BUILD_FOLDER (built without sanitizers)
set -euo pipefail

build=$(realpath "${1:?usage: check.sh BUILD_FOLDER}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset LD_LIBRARY_PATH

fail() {
    echo "install check: $*" >&2
    exit 1
}

check_files() {
    local prefix=$1 library=$2 declared exported
    [[ $(ldd "$prefix/bin/syrisc") == *"libsyrisc.so.0 => $prefix/"* ]] || fail "another library is loaded"
    declared=$(grep -v '^typedef' "$prefix/include/syrisc.h" | grep -oP '\bsyrisc_\w+(?=\()' | sort -u)
    exported=$(nm -D --defined-only --format=just-symbols "$library" | sort -u)
    diff <(echo "$declared") <(echo "$exported") || fail "the header (<) and the library (>) differ"
    grep -q '^\.SS syrisc .*run' "$prefix/share/man/man1/syrisc.1" || fail "the man page lacks run"
    bash -n "$prefix/share/bash-completion/completions/syrisc"
}

check_main_job() {
    local prefix=$1
    "$prefix/bin/syrisc" init
    cmp sample.ini "$prefix/share/syrisc/examples/sample.ini"
    "$prefix/bin/syrisc" run sample.ini --quiet
    [[ -s sample.tif && -s sample.png ]] || fail "the main job left no images"
}

check_examples() {
    local prefix=$1 libraries=$2 flags
    cmake -S "$prefix/share/syrisc/examples/c" -B programs -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
    cmake --build programs >/dev/null
    [[ $(programs/frames) == *"frame 3 at 2.356 rad"* ]] || fail "frames.c missed its last frame"
    programs/own_body
    [[ -s own_body.png ]] || fail "own_body.c left no image"
    read -ra flags <<<"$(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --cflags --libs syrisc)"
    cc -std=c11 -Wall -Wextra -Werror "$prefix/share/syrisc/examples/c/propagate.c" "${flags[@]}" -lm -o propagate
    [[ $(LD_LIBRARY_PATH=$libraries ./propagate) == "peak intensity 0.500" ]] || fail "propagate.c is wrong"
}

check_prefix() {
    local prefix=$1 library
    library=$(find "$prefix" -name libsyrisc.so.0)
    cd "$(mktemp -d -p "$scratch")"
    check_files "$prefix" "$library"
    check_main_job "$prefix"
    check_examples "$prefix" "$(dirname "$library")"
}

cmake --install "$build" --prefix "$scratch/installed" >/dev/null
mv "$scratch/installed" "$scratch/moved"
check_prefix "$scratch/moved"

cpack --config "$build/CPackConfig.cmake" -B "$scratch/package" >/dev/null
depends=$(dpkg-deb --field "$scratch"/package/*.deb Depends)
for needed in opencl-icd libcairo libcharls libclfft libexpat libnifti2 libopenjp2 zlib libfftw3 libgsl libhdf5 libinih libjansson libmagic libpng libtiff libxrl libzstd libmicrohttpd; do
    [[ $depends == *"$needed"* ]] || fail "the package does not depend on $needed: $depends"
done
dpkg-deb --extract "$scratch"/package/*.deb "$scratch/unpacked"
check_prefix "$scratch/unpacked/usr"
echo "The installed tree and the package work."
