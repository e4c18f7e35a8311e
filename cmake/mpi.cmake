# MPI is linked into a module of its own, which the command loads only when a launcher started several ranks.
option(SYRISC_MPI "Let mpirun and srun share a run among ranks, where MPI is found" ON)
target_link_libraries(syrisc_command PRIVATE ${CMAKE_DL_LIBS})
if(SYRISC_MPI)
    find_package(MPI COMPONENTS C)
endif()
if(SYRISC_MPI AND MPI_C_FOUND)
    add_library(syrisc_mpi MODULE src/cli/mpi/module.c)
    target_include_directories(syrisc_mpi PRIVATE src)
    target_link_libraries(syrisc_mpi PRIVATE MPI::MPI_C)
    set_target_properties(syrisc_mpi PROPERTIES PREFIX "" OUTPUT_NAME syrisc-mpi INSTALL_RPATH_USE_LINK_PATH ON)
    add_dependencies(syrisc_command syrisc_mpi)
    install(TARGETS syrisc_mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/syrisc)

    file(RELATIVE_PATH module_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/syrisc)
    set_property(SOURCE src/cli/cluster.c APPEND PROPERTY COMPILE_DEFINITIONS
                 SYRISC_MPI_MODULE="syrisc-mpi${CMAKE_SHARED_MODULE_SUFFIX}" SYRISC_MPI_FOLDER="${module_folder}")
endif()
