#include "io/mesh/format.h"
#include "io/text.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

bool syrisc_mesh_add_vertex(struct syrisc_mesh *self, const double point[3], struct syrisc_error *err)
{
    for (int axis = 0; axis < 3; axis++)
        if (!(fabs(point[axis]) <= FLT_MAX))
            return syrisc_refuse(err, "a vertex is NaN or infinite");
    if (self->vertex_count == 3L * SYRISC_MAX_TRIANGLES)
        return syrisc_refuse(err, "a mesh may have at most %ld vertices", 3L * SYRISC_MAX_TRIANGLES);
    if (!syrisc_reserve(&self->vertices, &self->vertex_capacity, self->vertex_count + 1,
                        sizeof *self->vertices, err))
        return false;
    memcpy(self->vertices[self->vertex_count++], point, sizeof *self->vertices);
    return true;
}

bool syrisc_mesh_add_triangle(struct syrisc_mesh *self, size_t a, size_t b, size_t c,
                              struct syrisc_error *err)
{
    if (self->triangle_count == SYRISC_MAX_TRIANGLES)
        return syrisc_refuse(err, "a mesh may have at most %d triangles", SYRISC_MAX_TRIANGLES);
    if (!syrisc_reserve(&self->triangles, &self->triangle_capacity, self->triangle_count + 1,
                        sizeof *self->triangles, err))
        return false;
    memcpy(self->triangles[self->triangle_count++], (uint32_t[]){a, b, c}, sizeof *self->triangles);
    return true;
}

static bool begins_with(const char *data, size_t bytes, const char *start)
{
    return bytes >= strlen(start) && memcmp(data, start, strlen(start)) == 0;
}

static const char *foreign_format(const char *data, size_t bytes)
{
    static const char *const formats[][2] = {{"PK\3\4", "a zip archive, such as 3MF"},
                                             {"glTF", "glTF"},
                                             {"ISO-10303", "STEP"},
                                             {"\x1F\x8B", "packed with gzip"}};
    for (size_t i = 0; i < SYRISC_COUNT_OF(formats); i++)
        if (begins_with(data, bytes, formats[i][0]))
            return formats[i][1];
    return NULL;
}

static bool opens_with(const char *text, const char *word)
{
    while (text += strspn(text, " \t\n"), *text == '#')
        text += strcspn(text, "\n");
    return strncasecmp(text, word, strlen(word)) == 0;
}

/* The first `length` bytes are text. `line` is set where a fault has one. */
static bool parse_text(struct syrisc_mesh *self, const unsigned char *data, size_t length, size_t bytes,
                       size_t *line, struct syrisc_error *err)
{
    char *text = syrisc_text_decode((const char *)data, length, err);
    if (!text)
        return err->status == SYRISC_BAD_INPUT && length == bytes &&
               syrisc_mesh_parse_binary_stl(self, data, bytes, err);
    for (char *at = text; (at = strstr(at, "\xC2\xA0"));) /* no-break spaces, from pasting */
        memset(at, ' ', 2);
    struct syrisc_scanner scanner = {.rest = text};
    bool ok = opens_with(text, "ply")
                  ? syrisc_mesh_parse_ply(self, &scanner, data + length, bytes - length, err)
              : opens_with(text, "solid") || opens_with(text, "facet")
                  ? syrisc_mesh_parse_text_stl(self, &scanner, err)
                  : syrisc_mesh_parse_obj(self, &scanner, err);
    *line = ok ? 0 : scanner.line;
    free(text);
    return ok;
}

static bool parse(struct syrisc_mesh *self, const void *data, size_t bytes, size_t *line,
                  struct syrisc_error *err)
{
    if (!bytes)
        return syrisc_refuse(err, "the file is empty");
    if (begins_with(data, bytes, "\x93NUMPY")) {
        struct syrisc_stack *array = syrisc_stack_open_memory(data, bytes, err);
        bool ok = array && syrisc_mesh_parse_array(self, array, err);
        syrisc_stack_destroy(array);
        return ok;
    }
    size_t header = syrisc_binary_ply_header(data, bytes);
    if (header)
        return parse_text(self, data, header, bytes, line, err);
    if (syrisc_is_binary_stl(data, bytes))
        return syrisc_mesh_parse_binary_stl(self, data, bytes, err);
    const char *format = foreign_format(data, bytes);
    if (format)
        return syrisc_refuse(err, "this file is %s; export it as STL, OBJ or PLY", format);
    return parse_text(self, data, bytes, bytes, line, err);
}

bool syrisc_mesh_parse(struct syrisc_mesh *self, const char *name, const void *data, size_t bytes,
                       struct syrisc_error *err)
{
    size_t line = 0;
    if (!parse(self, data, bytes, &line, err))
        return line ? syrisc_error_prefix(err, "%s:%zu", name, line) : syrisc_error_prefix(err, "%s", name);
    return self->triangle_count ||
           syrisc_refuse(err, "%s holds no faces; is it an STL, OBJ or PLY file?", name);
}

/* What the header of a binary file announces, so that gigabytes are not read only to be refused; else 0. */
static size_t announced_triangles(const char *path)
{
    struct stat status;
    unsigned char start[4096] = {0};
    FILE *file = !stat(path, &status) && S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
    if (!file)
        return 0;
    size_t bytes = fread(start, 1, sizeof start - 1, file);
    fclose(file);
    const char *faces = strstr((const char *)start, "\nelement face ");
    if (faces && begins_with((const char *)start, bytes, "ply"))
        return strtoull(faces + strlen("\nelement face "), NULL, 10);
    if (!begins_with((const char *)start, bytes, "\x93NUMPY"))
        return syrisc_is_binary_stl(start, (size_t)status.st_size) ? syrisc_binary_stl_count(start) : 0;
    struct syrisc_error ignored;
    struct syrisc_stack *array = syrisc_stack_open(path, NULL, &ignored);
    const struct syrisc_stack_shape *shape = array ? syrisc_stack_shape(array) : NULL;
    size_t count = shape ? shape->pages * shape->height * shape->width / 9 : 0;
    syrisc_stack_destroy(array);
    return count;
}

bool syrisc_mesh_read(struct syrisc_mesh *self, const char *path, struct syrisc_inputs *inputs,
                      struct syrisc_error *err)
{
    if (strncasecmp(path, SYRISC_MEMORY_PREFIX, strlen(SYRISC_MEMORY_PREFIX)) == 0) {
        struct syrisc_stack *array = syrisc_stack_open(path, inputs, err);
        bool ok =
            array && (syrisc_mesh_parse_array(self, array, err) || syrisc_error_prefix(err, "%s", path));
        syrisc_stack_destroy(array);
        return ok;
    }
    if (announced_triangles(path) > SYRISC_MAX_TRIANGLES)
        return syrisc_refuse(err, "%s: a mesh may have at most %d triangles", path, SYRISC_MAX_TRIANGLES);
    size_t bytes;
    char *data = syrisc_file_read(path, SYRISC_MAX_MESH_BYTES, &bytes, err);
    bool ok = data && (!inputs || syrisc_inputs_note(inputs, path, err)) &&
              syrisc_mesh_parse(self, path, data, bytes, err);
    free(data);
    return ok;
}

void syrisc_mesh_clear(struct syrisc_mesh *self)
{
    for (size_t i = 0; i < self->part_count; i++)
        free(self->parts[i].name);
    free(self->parts);
    free(self->vertices);
    free(self->triangles);
    *self = (struct syrisc_mesh){0};
}
