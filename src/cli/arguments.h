/* From the words of a command line to the arguments of one command. */
#pragma once
#include "cli/command.h"

/* The first word is the command. Where --help or -h stands among the flags, sets `*wants_help` and checks
 * nothing else. Clear the arguments after a failure too. */
bool syrisc_arguments_parse(struct syrisc_arguments *self, const struct syrisc_command *command, char **words,
                            size_t count, bool *wants_help, struct syrisc_error *err);
void syrisc_arguments_clear(struct syrisc_arguments *self);
