/* Small files that are written whole: plots, tables and timelines. Also what replacing any file takes. */
#pragma once
#include "base/error.h"

/* As a member in JSON, or the last column of a CSV, it tells a later run that it may replace the file. */
#define SYRISC_VERSION_FIELD "syrisc_version"
/* People edit scenes, so one may be replaced only while its first line has the checksum of the rest. Free the
 * result. */
char *syrisc_marked_scene(const char *text, struct syrisc_error *err);

/* Refuses a path that cannot be written, and without `force` another program's file. */
bool syrisc_save_check(const char *path, bool force, struct syrisc_error *err);
/* The file appears whole or not at all. Replacing follows a link and keeps the mode. */
bool syrisc_save(const char *path, const void *data, size_t bytes, struct syrisc_error *err);
bool syrisc_save_text(const char *path, const char *text, struct syrisc_error *err);
/* Adds such a mark to a PNG or an SVG, and saves it. */
bool syrisc_save_picture(const char *path, const char *data, size_t bytes, struct syrisc_error *err);

/* Where the symbolic links of this name end, whether or not a file is there. Free the result. */
char *syrisc_link_target(const char *path, struct syrisc_error *err);
/* Gives a file the mode and, where that is allowed, the owners of the one that it will replace, if any. */
void syrisc_inherit_mode(const char *path, const char *earlier);
bool syrisc_refuse_foreign(const char *path, struct syrisc_error *err);
