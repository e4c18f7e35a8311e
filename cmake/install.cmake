# What `cmake --install` and CPack deliver. The tree works under any prefix, and after being moved.
include(CMakePackageConfigHelpers)
set(generated ${PROJECT_BINARY_DIR}/generated)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/syrisc)
set(documents_folder ${CMAKE_INSTALL_DATADIR}/doc/syrisc)

file(RELATIVE_PATH libraries_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(syrisc_command PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/${libraries_from_command}")
# Clusters keep HDF5 and its like outside the loader's path.
set_target_properties(syrisc PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS syrisc_command)
install(TARGETS syrisc EXPORT syrisc)
install(FILES src/syrisc.h TYPE INCLUDE)
install(EXPORT syrisc NAMESPACE syrisc:: FILE syrisc-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(${generated}/syrisc-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/syrisc-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH headers_from_package ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/syrisc.pc.in ${generated}/syrisc.pc @ONLY)
install(FILES ${generated}/syrisc.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

syrisc_install_help(${CMAKE_INSTALL_MANDIR} ${CMAKE_INSTALL_DATADIR})

# Running an example leaves images beside it. Those that an example reads have a hyphen in their name.
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATADIR}/syrisc
        REGEX "/[^/-]*\\.(tif|png|npy|h5|nx)$" EXCLUDE PATTERN build EXCLUDE)
install(DIRECTORY docs DESTINATION ${documents_folder})
install(FILES README.md DESTINATION ${documents_folder} OPTIONAL)
install(FILES LICENSE DESTINATION ${documents_folder} RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The syrisc project" CACHE STRING "Maintainer of the Debian package")
set(CPACK_PACKAGE_DESCRIPTION "syrisc simulates the phase-contrast image or scan that an X-ray experiment
would record. This package holds the command, the C library and examples.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# Drivers are loaded at run time, so no library names them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "pocl-opencl-icd | opencl-icd")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "bitshuffle, hdf5-filter-plugin, hdf5-filter-plugin-blosc-serial")
if(TARGET syrisc_mpi)
    set(CPACK_DEBIAN_PACKAGE_SUGGESTS openmpi-bin)
endif()
include(CPack)
