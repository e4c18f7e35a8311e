/* Growing text and lists of texts. A zeroed struct is empty. */
#pragma once
#include "base/error.h"
#include "base/suggestion.h"

/* Appending never reports failure: syrisc_string_finish does, once. */
struct syrisc_string {
    char *data;
    size_t length, capacity;
    bool failed;
};

void syrisc_string_append(struct syrisc_string *self, const char *data, size_t length);
/* Numbers get a decimal point whatever the program's locale. */
void syrisc_string_printf(struct syrisc_string *self, const char *format, ...) SYRISC_PRINTF(2, 3);
/* A CSV field that no spreadsheet takes for a formula. */
void syrisc_string_csv(struct syrisc_string *self, const char *text);
/* Hands the text to the caller and leaves the string empty. */
char *syrisc_string_finish(struct syrisc_string *self, struct syrisc_error *err);

struct syrisc_texts {
    char **items;
    size_t count, capacity;
};

bool syrisc_texts_add(struct syrisc_texts *self, struct syrisc_error *err, const char *format, ...)
    SYRISC_PRINTF(3, 4);
void syrisc_texts_clear(struct syrisc_texts *self);

/* Short text by value, for use as `syrisc_show_length(x).text` within one expression. */
struct syrisc_label {
    char text[40];
};
struct syrisc_label syrisc_show_length(double metres);
struct syrisc_label syrisc_show_bytes(double bytes);
struct syrisc_label syrisc_show_time(double seconds);
struct syrisc_label syrisc_show_dose(double gray);

/* strtod with a decimal point whatever the program's locale. */
double syrisc_strtod(const char *text, char **end);
