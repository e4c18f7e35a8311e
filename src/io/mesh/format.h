/* What the formats of io/mesh.h share. Their messages name no file or line: mesh.c adds them. */
#pragma once
#include "base/limits.h"
#include "base/memory.h"
#include "io/mesh.h"
#include "io/stack.h"

bool syrisc_mesh_add_vertex(struct syrisc_mesh *self, const double point[3], struct syrisc_error *err);
bool syrisc_mesh_add_triangle(struct syrisc_mesh *self, size_t a, size_t b, size_t c,
                              struct syrisc_error *err);
/* Splits a polygon, which may be concave, into triangles. Overwrites `corners`. */
bool syrisc_mesh_add_polygon(struct syrisc_mesh *self, uint32_t *corners, size_t count,
                             struct syrisc_error *err);
bool syrisc_mesh_add_part(struct syrisc_mesh *self, const char *name, bool is_group,
                          struct syrisc_error *err);

/* Cuts text into lines and words, in place. After a failure `line` is where it happened. */
struct syrisc_scanner {
    char *rest;  /* the lines to come; NULL after the last */
    char *words; /* what is left of this line */
    size_t line;
};

bool syrisc_scanner_next_line(struct syrisc_scanner *self);
/* NULL at the end of the line. */
char *syrisc_scanner_word(struct syrisc_scanner *self);
/* Takes all that is left of the line, without the space around it. */
const char *syrisc_scanner_remainder(struct syrisc_scanner *self);
/* Whether the word, which it may change, is a number. */
bool syrisc_scanner_number(char *word, double *value);
/* Adds the vertex whose three coordinates come next. */
bool syrisc_scanner_vertex(struct syrisc_scanner *self, struct syrisc_mesh *mesh, struct syrisc_error *err);

bool syrisc_mesh_parse_obj(struct syrisc_mesh *self, struct syrisc_scanner *text, struct syrisc_error *err);
bool syrisc_mesh_parse_text_stl(struct syrisc_mesh *self, struct syrisc_scanner *text,
                                struct syrisc_error *err);

/* The length of the header of a binary PLY, or 0 for any other file. */
size_t syrisc_binary_ply_header(const char *data, size_t bytes);
/* `data` are what follows the text in a binary file. */
bool syrisc_mesh_parse_ply(struct syrisc_mesh *mesh, struct syrisc_scanner *text, const unsigned char *data,
                           size_t bytes, struct syrisc_error *err);

enum { SYRISC_STL_HEADER_BYTES = 84 };

size_t syrisc_binary_stl_count(const unsigned char *header);
/* Whether the size fits the count of triangles. The header proves nothing: it may begin with "solid". */
bool syrisc_is_binary_stl(const unsigned char *data, size_t bytes);
bool syrisc_mesh_parse_binary_stl(struct syrisc_mesh *self, const unsigned char *data, size_t bytes,
                                  struct syrisc_error *err);
bool syrisc_mesh_parse_array(struct syrisc_mesh *self, struct syrisc_stack *array, struct syrisc_error *err);
