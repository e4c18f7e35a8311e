#include "io/mesh/format.h"

#include <string.h>

static bool is_space(char character)
{
    return character && (unsigned char)character <= ' ';
}

bool syrisc_scanner_next_line(struct syrisc_scanner *self)
{
    if (!self->rest || !*self->rest)
        return false;
    self->words = self->rest;
    self->line++;
    if ((self->rest = strchr(self->rest, '\n')))
        *self->rest++ = 0;
    return true;
}

char *syrisc_scanner_word(struct syrisc_scanner *self)
{
    while (is_space(*self->words))
        self->words++;
    char *word = self->words;
    while (*self->words && !is_space(*self->words))
        self->words++;
    if (*self->words)
        *self->words++ = 0;
    return *word ? word : NULL;
}

const char *syrisc_scanner_remainder(struct syrisc_scanner *self)
{
    while (is_space(*self->words))
        self->words++;
    char *start = self->words;
    self->words += strlen(start);
    while (self->words > start && is_space(self->words[-1]))
        *--self->words = 0;
    return start;
}

bool syrisc_scanner_number(char *word, double *value)
{
    char *end;
    *value = syrisc_strtod(word, &end);
    if (*end == ',' && end[1]) { /* some exporters follow their locale */
        *end = '.';
        *value = syrisc_strtod(word, &end);
    }
    return !*end;
}

bool syrisc_scanner_vertex(struct syrisc_scanner *self, struct syrisc_mesh *mesh, struct syrisc_error *err)
{
    double point[3];
    for (int axis = 0; axis < 3; axis++) {
        char *word = syrisc_scanner_word(self);
        if (!word)
            return syrisc_refuse(
                err, "a vertex needs three coordinates, but this has %d; is the file cut off?", axis);
        if (!syrisc_scanner_number(word, &point[axis]))
            return syrisc_refuse(err, "the coordinate \"%.40s\" is not a number", word);
    }
    return syrisc_mesh_add_vertex(mesh, point, err);
}
