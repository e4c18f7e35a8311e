# What a wheel holds beside the Python files. It cannot hold symbolic links, so the library has one name.
set_property(TARGET syrisc PROPERTY VERSION)
set_property(TARGET syrisc PROPERTY SOVERSION)
set_target_properties(syrisc PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(syrisc_command PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/../lib")
install(TARGETS syrisc syrisc_command)
syrisc_install_help(${SKBUILD_DATA_DIR}/share/man ${SKBUILD_DATA_DIR}/share)
