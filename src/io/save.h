/* Writes a small file under a temporary name and renames it, so that it is whole or not there. */
#pragma once
#include "base/error.h"

/* Refuses, before the work that would fill it, a file that cannot be made. */
bool syrisc_save_check(const char *path, struct syrisc_error *err);
bool syrisc_save(const char *path, const void *data, size_t bytes, struct syrisc_error *err);
bool syrisc_save_text(const char *path, const char *text, struct syrisc_error *err);
