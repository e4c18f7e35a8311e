/* The angles of a scan, as a list or from a file. */
#pragma once
#include "io/inputs.h"
#include "keys/key.h"

/* `text` is the value of the section's key `angles`. `unit` is that of a file in radians, or NAN. Free the
 * list after a failure too. */
bool syrisc_angles_read(struct syrisc_list *angles, const char *text, double unit,
                        const struct syrisc_section *section, struct syrisc_inputs *inputs,
                        struct syrisc_error *err);
