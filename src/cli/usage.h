/* Everything that describes the command line is written from the tables of the commands. */
#pragma once
#include "cli/command.h"

#include <stdio.h>

#define SYRISC_TAGLINE "simulate X-ray phase-contrast images and scans"

/* NULL where there is none. */
const struct syrisc_command *syrisc_command_find(const char *name);

void syrisc_write_overview(FILE *stream);
void syrisc_write_usage(FILE *stream, const struct syrisc_command *command);
bool syrisc_write_manual(FILE *stream, struct syrisc_error *err);
/* For bash. */
bool syrisc_write_completion(FILE *stream, struct syrisc_error *err);
