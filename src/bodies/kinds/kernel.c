#include "base/memory.h"
#include "bodies/custom.h"
#include "io/code.h"

#include <string.h>

struct user_kernel {
    struct syrisc_custom custom;
    char *file;
    struct syrisc_texts parameters;

    bool is_trusted;
    char *source;
    double *values; /* one more than there are parameters, so that the buffer is never empty */
};

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct user_kernel, file, SYRISC_INPUT_PATH),
     .help = "OpenCL C that defines coord thickness(struct ray ray, global const coord *parameters)."},
    SYRISC_CUSTOM_KEYS,
    {SYRISC_KEY(struct user_kernel, parameters, SYRISC_WORDS_LIST), .absent = "none",
     .help = "Numbers, lengths and angles, each with its own unit; the function gets them in metres and "
             "radians."},
    {0},
};

static bool parse_parameter(const char *text, double *value, struct syrisc_error *err)
{
    static const enum syrisc_dimension dimensions[] = {SYRISC_NUMBER, SYRISC_LENGTH, SYRISC_ANGLE};
    for (size_t i = 0; i < SYRISC_COUNT_OF(dimensions); i++) {
        struct syrisc_key key = {.name = "parameters", .form = SYRISC_SCALAR, .dimension = dimensions[i]};
        struct syrisc_error ignored;
        if (syrisc_key_parse(&key, text, "", value, &ignored))
            return true;
    }
    return syrisc_refuse(err, "\"%s\" is no number, length or angle", text);
}

static bool load(struct syrisc_body *body, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    struct user_kernel *self = body->shape;
    if (!(self->values = syrisc_calloc(self->parameters.count + 1, sizeof *self->values, err)))
        return false;
    for (size_t i = 0; i < self->parameters.count; i++)
        if (!parse_parameter(self->parameters.items[i], &self->values[i], err))
            return syrisc_section_locate(body->section, "parameters", err);
    self->is_trusted = loader->inputs->is_trusted;
    bool ok =
        (self->source = syrisc_code_read(self->file, loader->inputs, err)) &&
        (strstr(self->source, "thickness") ||
         syrisc_refuse(err, "%s must define coord thickness(struct ray ray, global const coord *parameters)",
                       self->file));
    return ok || syrisc_section_locate(body->section, "file", err);
}

static void release(void *shape)
{
    struct user_kernel *self = shape;
    free(self->source);
    free(self->values);
}

static struct syrisc_footprint footprint(const void *shape, size_t samples)
{
    (void)samples;
    const struct user_kernel *self = shape;
    size_t bytes = (self->parameters.count + 1) * sizeof *self->values;
    return (struct syrisc_footprint){bytes, bytes};
}

static bool project(const void *shape, const struct syrisc_cast *cast, struct syrisc_error *err)
{
    const struct user_kernel *self = shape;
    if (!self->is_trusted)
        return syrisc_section_refuse(cast->body->section, "file", err, "this code runs only with --trust");
    const double *size = self->custom.size;
    struct syrisc_program program = {
        .file = "bodies/user_kernel.cl", .precision = cast->precision, .text = self->source};
    if (!*cast->state && !syrisc_kernel_get(cast->queue, &program, "project_user_kernel", err)) {
        err->status = SYRISC_BAD_INPUT;
        return syrisc_section_locate(cast->body->section, "file", err);
    }
    if (!*cast->state &&
        !(*cast->state = syrisc_coords_upload(cast->queue, self->values, footprint(self, 0).total, err)))
        return false;
    return syrisc_cast_launch(cast, &program, "project_user_kernel", (struct syrisc_range){0},
                              SYRISC_ARGUMENTS(SYRISC_COORD(size[0]), SYRISC_COORD(size[1]),
                                               SYRISC_COORD(size[2]), SYRISC_BUFFER(*cast->state)),
                              err);
}

static void release_state(void *state)
{
    syrisc_buffer_release(state);
}

const struct syrisc_body_type syrisc_kernel_body = {
    .name = "kernel",
    .help =
        "A body whose thickness your own OpenCL function gives. It is code, so it runs only with --trust.",
    .keys = keys,
    .size = sizeof(struct user_kernel),
    .load = load,
    .release = release,
    .bounds = syrisc_custom_bounds,
    .detail = syrisc_custom_detail,
    .find_features = syrisc_custom_find_features,
    .footprint = footprint,
    .project = project,
    .release_state = release_state,
};
