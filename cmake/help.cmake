# Installs the man page and the completion, which the command makes from its tables.
function(syrisc_install_printed FLAG NAME DESTINATION)
    set(file ${PROJECT_BINARY_DIR}/generated/${NAME})
    install(CODE "execute_process(COMMAND \"$<TARGET_FILE:syrisc_command>\" help ${FLAG}
                  OUTPUT_FILE \"${file}\" COMMAND_ERROR_IS_FATAL ANY)")
    install(FILES ${file} DESTINATION ${DESTINATION})
    # After an install by root, the file would block the next one by its owner.
    install(CODE "file(REMOVE \"${file}\")")
endfunction()

function(syrisc_install_help MANUALS DATA)
    if(NOT CMAKE_CROSSCOMPILING)
        syrisc_install_printed(--man syrisc.1 ${MANUALS}/man1)
        syrisc_install_printed(--completion syrisc ${DATA}/bash-completion/completions)
    endif()
endfunction()
