# For rattler-build, on a Debian or Ubuntu with libinih-dev and libnifti2-dev: see core.sh.
context:
  version: 0.2.0

recipe:
  name: syrisc
  version: ${{ version }}

outputs:
  - package:
      name: syrisc-core
    source:
      - path: ../..
    build:
      script: core.sh
      dynamic_linking:
        rpaths: [lib/, lib/syrisc/]
    requirements:
      build:
        - ${{ compiler("c") }}
        - ${{ stdlib("c") }}
        - cmake
        - ninja
        - patchelf
        - pkg-config
      host:
        - cairo
        - charls
        - clblast
        - clfft
        - expat
        - fftw
        - freetype
        - gsl
        - hdf5 * nompi*
        - hdf5-external-filter-plugins
        - jansson
        - libiconv
        - libmagic
        - libmicrohttpd
        - libpng
        - libtiff
        - libxraylib
        - ocl-icd
        - opencl-headers
        - openjpeg
        - xorg-xorgproto
        - zlib
        - zstd
      run:
        - clblast
        - clfft
        - fonts-conda-ecosystem
        - hdf5-external-filter-plugins
        - libmagic
        # The first finds the machine's own drivers, such as a GPU's. The second runs on any CPU.
        - ocl-icd-system
        - pocl-cpu
    tests:
      - script:
          - syrisc init
          - syrisc run sample.ini --set detector.pixels=64
    about:
      summary: X-ray wave propagation on OpenCL devices, as a command and a C library
      license: GPL-3.0-or-later AND BSD-3-Clause
      license_file: [LICENSE, licences/]

  - package:
      name: syrisc
    source:
      - path: ../..
    build:
      noarch: python
      script: mkdir -p "$SP_DIR" && cp -r src/python/syrisc "$SP_DIR"
    requirements:
      host:
        - python
      run:
        - ${{ pin_subpackage("syrisc-core", exact=True) }}
        - numpy >=1.22
        - python >=3.10
    tests:
      - python:
          imports: [syrisc]
          pip_check: false
    about:
      summary: X-ray wave propagation on OpenCL devices
      license: GPL-3.0-or-later
      license_file: LICENSE
