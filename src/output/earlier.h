/* The files that already bear an output's names: which may be replaced, and which must go. */
#pragma once
#include "output/output.h"

/* Refuses to replace another program's file, or one of another output, unless forced or empty. */
bool syrisc_earlier_check_file(const struct syrisc_name *name, const char *relative, bool force,
                               struct syrisc_error *err);
/* Refuses a part of a scan that would cost frames, or join those of another scene. */
bool syrisc_earlier_check_part(const struct syrisc_output *output, struct syrisc_error *err);
/* Lists, relative to the output's folder, the flats, darks, parts and numbered frames of an earlier output of
 * this name that a reader would take for part of this one. Some may also be names of this one. */
bool syrisc_earlier_list_stale(const struct syrisc_output *output, struct syrisc_texts *stale,
                               struct syrisc_error *err);
