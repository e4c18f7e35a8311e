#include "io/pairs.h"
#include "base/limits.h"
#include "base/memory.h"
#include "io/stack.h"
#include "io/text.h"

#include <math.h>
#include <string.h>

enum { LINE_BYTES = 64 };

static char *spell(struct syrisc_stack *array, const char *name, struct syrisc_error *err)
{
    const struct syrisc_stack_shape *shape = syrisc_stack_shape(array);
    bool has_columns = shape->width == 2;
    size_t count = has_columns ? shape->height : shape->width, most = SYRISC_MAX_TABLE_BYTES / LINE_BYTES;
    double *values = NULL;
    bool ok =
        ((shape->pages == 1 && (has_columns || shape->height == 2) && count <= most) ||
         syrisc_refuse(err, "%s must have two columns or two rows, of at most %zu numbers", name, most)) &&
        (values = syrisc_calloc(2 * count, sizeof *values, err)) &&
        syrisc_stack_read_doubles(array, 0, values, err);
    struct syrisc_string text = {0};
    for (size_t i = 0; ok && i < count; i++) {
        double x = values[has_columns ? 2 * i : i], y = values[has_columns ? 2 * i + 1 : count + i];
        ok = (isfinite(x) && isfinite(y)) || syrisc_refuse(err, "%s: pair %zu is not finite", name, i);
        syrisc_string_printf(&text, "%.17e %.17e\n", x, y);
    }
    free(values);
    if (ok)
        return syrisc_string_finish(&text, err);
    free(text.data);
    return NULL;
}

char *syrisc_pairs_read(const char *path, struct syrisc_inputs *inputs, struct syrisc_error *err)
{
    if (!strncmp(path, SYRISC_MEMORY_PREFIX, strlen(SYRISC_MEMORY_PREFIX))) {
        struct syrisc_stack *array = syrisc_stack_open(path, inputs, err);
        char *text = array ? spell(array, path, err) : NULL;
        syrisc_stack_destroy(array);
        return text;
    }
    char *text = syrisc_text_read(path, SYRISC_MAX_TABLE_BYTES, err);
    if (!text || syrisc_inputs_note(inputs, path, err))
        return text;
    free(text);
    return NULL;
}
