# Each test_NAME.c is a cmocka program that sees the library's insides; each test_NAME.py drives the command.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Debian's python3-numpy and its like serve the system's Python, which may not be the first on the PATH.
find_program(SYRISC_PYTHON python3 HINTS /usr/bin REQUIRED)

set(CMAKE_BUILD_WITH_INSTALL_RPATH OFF)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(syrisc_testing STATIC ${support_sources})
target_include_directories(syrisc_testing PUBLIC .)
target_link_libraries(syrisc_testing PUBLIC syrisc_objects PkgConfig::CMOCKA)
target_link_options(syrisc_testing INTERFACE LINKER:--wrap=syrisc_gate_leave,--wrap=syrisc_device_destroy)

set(test_environment SYRISC=$<TARGET_FILE:syrisc_command> SYRISC_SOURCE=${PROJECT_SOURCE_DIR}
                     PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/support PYTHONDONTWRITEBYTECODE=1)

if(SYRISC_SANITIZE)
    # clFFT deletes its plans through the wrong type, and the leak check can crash on the thread-local data of loaded libraries.
    list(APPEND test_environment SYRISC_SANITIZE=${SYRISC_SANITIZE}
         LSAN_OPTIONS=print_suppressions=0:suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/leaks.supp)
    set(test_additions ASAN_OPTIONS=path_list_append:new_delete_type_mismatch=0:intercept_tls_get_addr=0)
endif()

file(GLOB_RECURSE tests CONFIGURE_DEPENDS test_*.c test_*.py)
foreach(path IN LISTS tests)
    get_filename_component(name ${path} NAME_WE)
    if(path MATCHES "\\.c$")
        add_executable(${name} ${path})
        target_link_libraries(${name} PRIVATE syrisc_testing)
        add_test(NAME ${name} COMMAND ${name})
    else()
        string(APPEND name _py)
        add_test(NAME ${name} COMMAND ${SYRISC_PYTHON} ${path})
    endif()
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment}"
                         ENVIRONMENT_MODIFICATION "${test_additions}" SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()

# These wait longest for the OpenCL compiler, so they start first.
set_tests_properties(test_general test_devices_py test_examples_py test_tiles_py test_gratings_py
                     test_body_overlaps PROPERTIES COST 30)

include(fuzz/fuzz.cmake OPTIONAL)

add_executable(clfft_textbook benchmarks/clfft_textbook.c)
target_link_libraries(clfft_textbook PRIVATE syrisc_testing)
