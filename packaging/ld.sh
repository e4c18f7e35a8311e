#!/bin/sh
# The linker for the extra's PoCL, on a machine without a compiler. PoCL asks for libraries that only a compiler
# brings, and the process that loads a kernel has all that it needs of them.
for argument; do
    shift
    case $argument in
    -l*) ;;
    *) set -- "$@" "$argument" ;;
    esac
done
exec "${0%/*}/ld.bfd" "$@"
