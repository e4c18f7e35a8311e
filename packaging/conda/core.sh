#!/usr/bin/env bash
# The recipe's build of the command and the library.
set -euo pipefail

# conda-forge has neither inih nor NIfTI, so the package brings Debian's, in a folder of its own.
own=$PREFIX/lib/syrisc
mkdir -p "$own" found/include licences
cp -L /usr/lib/"$(uname -m)"-linux-gnu/lib{inih.so.1,nifti2.so.2,znz.so.3} "$own"
patchelf --set-rpath "$own:$PREFIX/lib" "$own"/lib{nifti2.so.2,znz.so.3}
cp /usr/include/ini.h /usr/include/nifti/* found/include
cp /usr/share/doc/libinih-dev/copyright licences/inih
cp /usr/share/doc/libnifti2-dev/copyright licences/nifti

# Usage: describe NAME FLAGS      for a library that pkg-config does not know
describe() {
    printf 'Name: %s\nDescription: %s\nVersion: 0\nCflags: -I%s\nLibs: %s\n' "$1" "$1" "$PWD/found/include" "$2" \
        >"found/$1.pc"
}
ln -sf libinih.so.1 "$own/libinih.so"
describe inih "-L$own -linih"
describe hdf5 "-L$PREFIX/lib -lhdf5"

read -ra arguments <<<"$CMAKE_ARGS"
export PKG_CONFIG_LIBDIR=$PWD/found:$PREFIX/lib/pkgconfig:$PREFIX/share/pkgconfig
export LDFLAGS="$LDFLAGS -Wl,-rpath,$own -Wl,-rpath-link,$own"
cmake -B build -G Ninja "${arguments[@]}" -DCMAKE_BUILD_TYPE=None -DSYRISC_TESTS=OFF -DSYRISC_MPI=OFF \
    -DCMAKE_INSTALL_LIBDIR=lib -DNIFTI_HEADERS="$PWD/found/include" -DNIFTI_LIBRARY="$own/libnifti2.so.2"
cmake --build build --parallel "$CPU_COUNT"
cmake --install build
