cmake_minimum_required(VERSION 3.22)
project(syrisc VERSION 0.2.0 DESCRIPTION "X-ray wave propagation on OpenCL devices" LANGUAGES C)

option(SYRISC_TESTS "Build the tests" ON)
option(SYRISC_WERROR "Treat warnings as errors" OFF)
set(SYRISC_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# A search path that installing must rewrite is padded with an empty entry, which would load libraries from a
# scene's folder.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 CL_TARGET_OPENCL_VERSION=120)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes $<$<BOOL:${SYRISC_WERROR}>:-Werror>)
if(SYRISC_SANITIZE)
    add_compile_options(-g -fsanitize=${SYRISC_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${SYRISC_SANITIZE})
endif()

include(GNUInstallDirs)
include(cmake/registry.cmake)
find_package(Iconv REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
                  OpenCL cairo clFFT clblast fftw3 gsl inih jansson libmagic libmicrohttpd libpng libtiff-4 libxrl)
pkg_check_modules(FORMATS REQUIRED IMPORTED_TARGET charls expat libopenjp2 libzstd zlib)
# Debian's CMake package of NIfTI names programs that its libraries do not bring.
find_path(NIFTI_HEADERS nifti2_io.h PATH_SUFFIXES nifti REQUIRED)
find_library(NIFTI_LIBRARY nifti2 REQUIRED)
target_include_directories(PkgConfig::FORMATS INTERFACE ${NIFTI_HEADERS})
target_link_libraries(PkgConfig::FORMATS INTERFACE ${NIFTI_LIBRARY})
pkg_search_module(HDF5 REQUIRED IMPORTED_TARGET hdf5-serial hdf5)
find_library(FFTW_THREADS fftw3_threads HINTS ${LIBRARIES_fftw3_LIBDIR} REQUIRED)

file(GLOB_RECURSE embedded_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     kernels/*.cl materials/*.txt examples/*.ini src/view/page/*)
list(TRANSFORM embedded_files PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE embedded_paths)
set(embedded_source ${PROJECT_BINARY_DIR}/generated/embedded_files.c)
add_custom_command(
    OUTPUT ${embedded_source}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${embedded_files}"
            -DOUTPUT=${embedded_source} -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${embedded_paths} cmake/embed.cmake
    COMMENT "Embedding kernels, materials, templates and the viewer's page"
    VERBATIM)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/cli/")
syrisc_registry(body_registry src/bodies/kinds syrisc_body_type body syrisc_body_types)
add_library(syrisc_objects OBJECT ${library_sources} ${embedded_source} ${body_registry})
target_include_directories(syrisc_objects PUBLIC src)
target_link_libraries(syrisc_objects PUBLIC ${FFTW_THREADS} PkgConfig::LIBRARIES PkgConfig::FORMATS PkgConfig::HDF5
                      Iconv::Iconv Threads::Threads m)
# Every pixel of a scan passes through these, and -O2 leaves their loops scalar.
set_source_files_properties(src/retrieve/measured.c src/retrieve/relative.c src/output/pixels.c
                            src/output/readers/h5_array.c PROPERTIES COMPILE_OPTIONS -O3)
set_source_files_properties(src/base/version.c PROPERTIES COMPILE_DEFINITIONS SYRISC_VERSION="${PROJECT_VERSION}")

add_library(syrisc SHARED)
target_link_libraries(syrisc PRIVATE syrisc_objects)
target_link_options(syrisc PRIVATE LINKER:--as-needed)
target_include_directories(syrisc INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>
                                            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(syrisc PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

file(GLOB command_sources CONFIGURE_DEPENDS src/cli/*.c src/cli/commands/*.c)
syrisc_registry(command_registry src/cli/commands syrisc_command command syrisc_commands)
add_executable(syrisc_command ${command_sources} ${command_registry} src/base/hash.c src/base/suggestion.c)
target_link_libraries(syrisc_command PRIVATE syrisc m)
set_target_properties(syrisc_command PROPERTIES OUTPUT_NAME syrisc)

include(cmake/mpi.cmake OPTIONAL)
include(cmake/help.cmake)
if(SKBUILD)
    include(cmake/python.cmake)
else()
    include(cmake/install.cmake OPTIONAL)
endif()
if(SYRISC_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
