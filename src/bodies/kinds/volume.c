#include "base/memory.h"
#include "bodies/variable.h"
#include "bodies/volume/densities.h"
#include "bodies/volume/indices.h"
#include "bodies/volume/labels.h"
#include "bodies/volume/voxels.h"
#include "io/stack.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

/* ImageJ's composites have no more. tifffile calls the slices channels where it is not told the axes. */
enum { MOST_CHANNELS = 7 };
enum { AUTOMATIC, DENSITIES, HOUNSFIELD };

struct volume {
    char *file, *delta, *beta;
    struct syrisc_list voxel_size;
    int axes, raw_type, raw_order, values;
    struct syrisc_texts labels;
    struct syrisc_densities densities;
    long channel, frame, raw_size[3], raw_offset;
    struct syrisc_voxels parts[2]; /* the second only with delta and beta, for the second material */
};

static const char *const orders[] = {"yzx", "zyx", "xyz", "xzy", "yxz", "zxy", NULL};
static const char *const raw_types[] = {"uint8", "uint16",  "uint32",  "int8", "int16",
                                        "int32", "float32", "float64", NULL};
static const struct syrisc_encoding raw_encodings[] = {
    {1, SYRISC_UNSIGNED, false}, {2, SYRISC_UNSIGNED, false}, {4, SYRISC_UNSIGNED, false},
    {1, SYRISC_SIGNED, false},   {2, SYRISC_SIGNED, false},   {4, SYRISC_SIGNED, false},
    {4, SYRISC_FLOATING, false}, {8, SYRISC_FLOATING, false}};

#define DENSITY_KEY(key) .name = #key, .form = SYRISC_SCALAR, .offset = offsetof(struct volume, densities.key)

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct volume, file, SYRISC_INPUT_PATH), .absent = "needed without delta and beta",
     .help = "A TIFF, NRRD, MetaImage, NIfTI, MRC, HDF5, .npy or raw file, a folder or pattern of TIFF or "
             "DICOM slices, or memory:NAME."},
    {SYRISC_KEY(struct volume, delta, SYRISC_INPUT_PATH), .absent = "`file` holds the voxels",
     .help = "A volume file of each voxel's delta, which holds at every energy."},
    {SYRISC_KEY(struct volume, beta, SYRISC_INPUT_PATH), .absent = "needed with delta",
     .help = "A volume file of each voxel's beta, in the same shape as delta."},
    {SYRISC_KEY(struct volume, voxel_size, SYRISC_LIST), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .absent = "as the file says", .help = "The edge of a voxel: one value, or x, y, z."},
    {SYRISC_KEY(struct volume, axes, SYRISC_CHOICE), .choices = orders, .fallback = "yzx",
     .help = "The axes along which pages, rows and columns count: yzx for tomographic slices, zyx for pages "
             "that face the beam."},
    {SYRISC_KEY(struct volume, labels, SYRISC_WORDS_LIST), .absent = "the values are densities of `material`",
     .help = "The material of each voxel value, as in `1: water, 10 to 20: bone`; 0 is empty unless it is "
             "named."},
    {SYRISC_KEY(struct volume, values, SYRISC_CHOICE),
     .choices = (const char *const[]){"auto", "densities", "hounsfield", NULL}, .fallback = "auto",
     .help = "What the values are, where the file does not say. Hounsfield units without `material` become "
             "water and bone."},
    {DENSITY_KEY(full_value), .absent = "1, a mask's value, or 0 HU",
     .help = "The voxel value at which `material` has its own density."},
    {DENSITY_KEY(empty_value), .absent = "0, or -1000 HU",
     .help = "The voxel value at and below which there is no `material`."},
    {DENSITY_KEY(scan_energy), .dimension = SYRISC_ENERGY, .sign = SYRISC_POSITIVE, .fallback = "70 keV",
     .help = "The effective energy of the scan that measured the Hounsfield units."},
    {SYRISC_KEY(struct volume, channel, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .absent = "the only one",
     .help = "Which of the file's channels to use, from 1."},
    {SYRISC_KEY(struct volume, frame, SYRISC_WHOLE), .sign = SYRISC_POSITIVE, .absent = "the only one",
     .help = "Which of the file's time points to use, counted from 1."},
    {SYRISC_KEY(struct volume, raw_size, SYRISC_WHOLE_TRIPLE), .sign = SYRISC_POSITIVE,
     .most = SYRISC_MAX_PIXELS_PER_AXIS, .absent = "the file has a header",
     .help = "The columns, rows and pages of a raw file."},
    {SYRISC_KEY(struct volume, raw_type, SYRISC_CHOICE), .choices = raw_types, .fallback = "uint8",
     .help = "The type of a raw file's numbers."},
    {SYRISC_KEY(struct volume, raw_order, SYRISC_CHOICE),
     .choices = (const char *const[]){"little_endian", "big_endian", NULL}, .fallback = "little_endian",
     .help = "The byte order of a raw file."},
    {SYRISC_KEY(struct volume, raw_offset, SYRISC_WHOLE), .sign = SYRISC_NOT_NEGATIVE, .fallback = "0",
     .help = "The bytes to skip at the start of a raw file."},
    {0},
};

static bool check_keys(const struct volume *self, const struct syrisc_body *body, struct syrisc_error *err)
{
    const struct syrisc_section *section = body->section;
    if (!self->delta != !self->beta)
        return syrisc_section_refuse(section, self->delta ? "delta" : "beta", err,
                                     "delta and beta go together; give both");
    for (int i = 0; self->delta && i < 2; i++) {
        const char *key = i ? "beta" : "delta";
        char *end;
        syrisc_strtod(syrisc_section_find(section, key)->value, &end);
        if (!*end && access(i ? self->beta : self->delta, F_OK) != 0)
            return syrisc_section_refuse(section, key, err,
                                         "this takes a volume with a value for each voxel, not one number");
    }
    if (!self->file && !self->delta)
        return syrisc_section_refuse(section, NULL, err,
                                     "file is missing; add it, or files for delta and beta");
    for (const char *const *key =
             (const char *const[]){"file", "material", "labels", "values", "full_value", "empty_value",
                                   "scan_energy", "channel", "frame", NULL};
         *key; key++)
        if (self->delta && syrisc_section_find(section, *key))
            return syrisc_section_refuse(section, *key, err,
                                         "delta and beta already say what each voxel holds; remove this");
    if (self->labels.count && body->material_count)
        return syrisc_section_refuse(section, "labels", err, "give either labels or material, not both");
    for (const char *const *key =
             (const char *const[]){"full_value", "empty_value", "scan_energy", "values", NULL};
         *key; key++)
        if (self->labels.count && syrisc_section_find(section, *key))
            return syrisc_section_refuse(section, *key, err, "this is for densities, not for labels");
    for (const char *const *key = (const char *const[]){"raw_type", "raw_order", "raw_offset", NULL}; *key;
         key++)
        if (self->raw_size[0] < 0 && syrisc_section_find(section, *key))
            return syrisc_section_refuse(section, *key, err,
                                         "a raw file also needs raw_size = COLUMNS, ROWS, PAGES");
    if (self->voxel_size.count > 1 && self->voxel_size.count != 3)
        return syrisc_section_refuse(section, "voxel_size", err, "give one length, or three for x, y and z");
    return true;
}

static struct syrisc_stack *open_stack(const struct volume *self, const char *path,
                                       struct syrisc_inputs *inputs, struct syrisc_error *err)
{
    if (self->raw_size[0] < 0) {
        struct syrisc_stack *stack = syrisc_stack_open(path, inputs, err);
        if (!stack && strstr(err->message, SYRISC_UNKNOWN_STACK))
            syrisc_refuse(err, "%s: %s; a raw file needs raw_size = COLUMNS, ROWS, PAGES and raw_type", path,
                          SYRISC_UNKNOWN_STACK);
        if (!stack || syrisc_stack_check_series(stack, true, err))
            return stack;
        syrisc_stack_destroy(stack);
        return NULL;
    }
    struct syrisc_raw_layout layout = {raw_encodings[self->raw_type], self->raw_size[0], self->raw_size[1],
                                       self->raw_size[2], self->raw_offset};
    layout.encoding.big_endian = self->raw_order;
    return syrisc_stack_open_raw(path, &layout, inputs, err);
}

/* Leaves a count of 1 where the axis is not to be chosen from. */
static bool choose(struct syrisc_page_axis *axis, long wanted, const char *key, bool may_be_slices,
                   struct syrisc_error *err)
{
    if (wanted < 0 && may_be_slices)
        axis->count = 1;
    if (wanted < 0 ? axis->count == 1 : (size_t)wanted <= axis->count)
        return true;
    return syrisc_refuse(err, "it has %zu %s%s; choose one with a line such as %s = 1", axis->count, key,
                         axis->count == 1 ? "" : "s", key);
}

static bool is_chosen(struct syrisc_page_axis axis, long wanted, size_t page)
{
    return page / axis.stride % axis.count == (size_t)SYRISC_MAX(wanted, 1) - 1;
}

static bool lay_out(struct volume *self, struct syrisc_stack_shape *shape, struct syrisc_error *err)
{
    if (shape->no_volume)
        return syrisc_refuse(err, "%s", shape->no_volume);
    if (!choose(&shape->channels, self->channel, "channel",
                shape->channels.count == shape->pages && shape->pages > MOST_CHANNELS, err) ||
        !choose(&shape->times, self->frame, "frame", shape->times.count == shape->pages, err))
        return false;
    struct syrisc_voxels *voxels = self->parts;
    *voxels =
        (struct syrisc_voxels){.size = {shape->width, shape->height, 0},
                               .labelled = self->labels.count,
                               .pitch = {shape->pixel_size[0], shape->pixel_size[1], shape->page_spacing},
                               .scale = 1};
    voxels->size[2] = shape->pages / shape->channels.count / shape->times.count;
    double count = 1;
    for (int i = 0; i < 3; i++) {
        voxels->axes[i] = orders[self->axes][2 - shape->axes[i]] - 'x';
        voxels->is_reversed[i] = shape->is_reversed[i];
        if (self->voxel_size.count)
            voxels->pitch[i] = self->voxel_size.values[voxels->axes[i] % self->voxel_size.count];
        if (isnan(voxels->pitch[i]))
            return syrisc_refuse(err,
                                 "it does not say how large its voxels are, or in which unit; add a line "
                                 "such as voxel_size = 1 um");
        count *= (double)voxels->size[i];
        if (voxels->size[i] > SYRISC_MAX_PIXELS_PER_AXIS || count > SYRISC_MAX_VOXELS)
            return syrisc_refuse(
                err, "it has %zu x %zu x %zu voxels; the most is %ld along an axis and %ld in all",
                shape->width, shape->height, voxels->size[2], SYRISC_MAX_PIXELS_PER_AXIS, SYRISC_MAX_VOXELS);
    }
    return true;
}

static bool refuse_voxel(const struct volume *self, const double *values, size_t index,
                         struct syrisc_error *err)
{
    if (self->labels.count && isfinite(values[index]))
        syrisc_refuse(err, "the label %.10g has no material; add \"%.10g: NAME\" to labels", values[index],
                      values[index]);
    else
        syrisc_refuse(err, "the voxel is NaN or infinite");
    return syrisc_error_prefix(err, "%s: page %zu, row %zu, column %zu", self->file, self->parts->pages,
                               index / self->parts->size[0], index % self->parts->size[0]);
}

static bool read_pages(struct volume *self, struct syrisc_stack *stack, const struct syrisc_labels *labels,
                       const struct syrisc_stack_shape *shape, struct syrisc_error *err)
{
    struct syrisc_voxels *voxels = self->parts;
    size_t count = voxels->size[0] * voxels->size[1];
    double *values = syrisc_calloc(count, sizeof *values, err);
    bool ok = values;
    for (size_t page = 0; ok && page < shape->pages; page++) {
        if (!is_chosen(shape->channels, self->channel, page) || !is_chosen(shape->times, self->frame, page))
            continue;
        float *room = syrisc_voxels_room(voxels, err);
        if (!(ok = room && syrisc_stack_read_doubles(stack, page, values, err)))
            break;
        size_t done = labels->count ? syrisc_labels_apply(labels, values, count, room)
                                    : syrisc_densities_apply(&self->densities, values, count, room);
        ok = done == count ? syrisc_voxels_add_page(voxels, err) : refuse_voxel(self, values, done, err);
    }
    free(values);
    return ok;
}

static bool read_stack(struct volume *self, struct syrisc_stack *stack, struct syrisc_body *body,
                       const struct syrisc_loader *loader, struct syrisc_error *err)
{
    const struct syrisc_section *section = body->section;
    struct syrisc_stack_shape shape = *syrisc_stack_shape(stack);
    if (!syrisc_stack_check_series(stack, true, err) || !lay_out(self, &shape, err))
        return syrisc_error_prefix(err, "%s", self->file) || syrisc_section_locate(section, "file", err);
    self->densities.is_hounsfield =
        self->values == AUTOMATIC ? shape.is_hounsfield : self->values == HOUNSFIELD;
    struct syrisc_labels labels = {0};
    bool ok = self->labels.count ? syrisc_labels_parse(&labels, &self->labels, body, loader, err) ||
                                       syrisc_section_locate(section, "labels", err)
                                 : syrisc_densities_begin(&self->densities, self->parts, body, loader, err);
    ok = ok && (read_pages(self, stack, &labels, &shape, err) || syrisc_section_locate(section, "file", err));
    free(labels.ranges);
    if (ok && !self->parts->high[0])
        return syrisc_section_warn(section, "file", loader->warnings, err, "every voxel of %s is empty",
                                   self->file);
    return ok && (self->labels.count ||
                  syrisc_densities_finish(&self->densities, self->parts, section, loader->warnings, err));
}

static bool read_indices(struct volume *self, struct syrisc_stack *delta, struct syrisc_body *body,
                         const struct syrisc_loader *loader, struct syrisc_error *err)
{
    struct syrisc_stack_shape shape = *syrisc_stack_shape(delta);
    if (!lay_out(self, &shape, err))
        return syrisc_error_prefix(err, "%s", self->delta) ||
               syrisc_section_locate(body->section, "delta", err);
    self->parts[1] = self->parts[0];
    struct syrisc_stack *stacks[] = {delta, open_stack(self, self->beta, loader->inputs, err)};
    bool ok = stacks[1] ? syrisc_indices_read(self->parts, stacks, body, loader, err)
                        : syrisc_section_locate(body->section, "beta", err);
    syrisc_stack_destroy(stacks[1]);
    return ok;
}

static bool load(struct syrisc_body *body, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    struct volume *self = body->shape;
    if (!check_keys(self, body, err))
        return false;
    struct syrisc_stack *stack = open_stack(self, self->file ? self->file : self->delta, loader->inputs, err);
    bool ok = stack ? (self->file ? read_stack : read_indices)(self, stack, body, loader, err)
                    : syrisc_section_locate(body->section, self->file ? "file" : "delta", err);
    syrisc_stack_destroy(stack);
    return ok;
}

static void release(void *shape)
{
    for (int i = 0; i < 2; i++)
        syrisc_voxels_clear(&((struct volume *)shape)->parts[i]);
}

static bool has_second(const struct volume *self)
{
    return self->parts[1].high[0] > 0;
}

/* The part that gives the volume its shape. */
static const struct syrisc_voxels *main_part(const struct volume *self)
{
    return &self->parts[has_second(self) && !self->parts[0].high[0]];
}

static struct syrisc_bounds bounds(const void *shape)
{
    const struct volume *self = shape;
    const struct syrisc_voxels *voxels = main_part(self);
    size_t low[3], high[3];
    for (int axis = 0; axis < 3; axis++) {
        low[axis] = SYRISC_MIN(voxels->low[axis], self->parts[has_second(self)].low[axis]);
        high[axis] = SYRISC_MAX(voxels->high[axis], self->parts[1].high[axis]);
    }
    return syrisc_voxels_bounds(voxels, low, high[0] ? high : voxels->size);
}

static struct syrisc_detail detail(const void *shape, const struct syrisc_pose *pose)
{
    return syrisc_voxels_detail(main_part(shape), pose);
}

static bool walls(const void *shape, int axis, struct syrisc_walls *walls)
{
    const struct syrisc_voxels *voxels = main_part(shape);
    for (int i = 0; i < 3; i++)
        if (voxels->axes[i] == axis)
            *walls =
                (struct syrisc_walls){{(double)voxels->size[i] / 2 * voxels->pitch[i]}, voxels->pitch[i], 1};
    return true;
}

static struct syrisc_footprint footprint(const void *shape, size_t samples)
{
    (void)samples;
    const struct volume *self = shape;
    struct syrisc_footprint first = syrisc_voxels_footprint(&self->parts[0]),
                            second = syrisc_voxels_footprint(&self->parts[1]);
    return (struct syrisc_footprint){first.total + second.total, SYRISC_MAX(first.largest, second.largest)};
}

/* The state is that of each part. */
static bool project(const void *shape, const struct syrisc_cast *cast, struct syrisc_error *err)
{
    const struct volume *self = shape;
    if (!*cast->state && !(*cast->state = syrisc_calloc(2, sizeof(void *), err)))
        return false;
    for (int i = 0; i <= has_second(self); i++) {
        struct syrisc_cast part = *cast;
        part.state = (void **)*cast->state + i;
        part.targets += i;
        if ((!cast->as_shape || &self->parts[i] == main_part(self)) &&
            !syrisc_voxels_project(&self->parts[i], &part, err))
            return false;
    }
    return true;
}

static void release_state(void *state)
{
    for (void **part = state; part < (void **)state + 2; part++)
        if (*part)
            syrisc_voxels_release_state(*part);
    free(state);
}

static bool find_features(const void *shape, struct syrisc_features *features, struct syrisc_error *err)
{
    const struct volume *self = shape;
    return syrisc_voxels_find_features(&self->parts[0], features, err) &&
           (!has_second(self) || syrisc_voxels_find_features(&self->parts[1], features, err));
}

static bool describe(const struct syrisc_body *body, struct syrisc_values *values, struct syrisc_error *err)
{
    const struct volume *self = body->shape;
    const struct syrisc_voxels *voxels = self->parts;
    *values = (struct syrisc_values){
        .dimensions = 3, .unit = 1, .offset = -self->densities.empty_value, .pitch = INFINITY};
    for (int i = 0; i < 3; i++) {
        values->size[i] = voxels->size[i];
        values->pitch = fmin(values->pitch, voxels->pitch[i]);
        values->path = fmax(values->path, voxels->scale * voxels->pitch[i] * (double)voxels->size[i]);
    }
    if (self->delta)
        return syrisc_section_refuse(
            body->section, "delta", err,
            "a variable has one value to a voxel; use two volumes of densities, one of a material that only "
            "refracts and one of a material that only attenuates");
    return !voxels->labelled ||
           syrisc_section_refuse(body->section, "labels", err,
                                 "labels have no gradient; give each material a [volume] of its densities");
}

static void read_matter(const void *shape, double *matter)
{
    syrisc_voxels_read(((const struct volume *)shape)->parts, matter);
}

static bool adopt(void *shape, const double *matter, struct syrisc_error *err)
{
    struct syrisc_voxels *voxels = ((struct volume *)shape)->parts, fresh = {0};
    memcpy(&fresh, voxels, offsetof(struct syrisc_voxels, blocks));
    syrisc_voxels_clear(voxels);
    *voxels = fresh;
    for (size_t page = 0; page < fresh.size[2]; page++) {
        float *room = syrisc_voxels_room(voxels, err);
        for (size_t i = 0; room && i < fresh.size[0] * fresh.size[1]; i++)
            room[i] = (float)*matter++;
        if (!room || !syrisc_voxels_add_page(voxels, err))
            return false;
    }
    return true;
}

static void widen(void *shape, double greatest)
{
    struct syrisc_voxels *voxels = ((struct volume *)shape)->parts;
    (void)greatest;
    memset(voxels->low, 0, sizeof voxels->low);
    memcpy(voxels->high, voxels->size, sizeof voxels->high);
}

static const struct syrisc_variable_type variable = {describe, read_matter, adopt, widen, project};

const struct syrisc_body_type syrisc_volume_body = {
    .name = "volume",
    .help = "A block of voxels: labels that stand for materials, the density of one, Hounsfield units, or "
            "delta and beta.",
    .keys = keys,
    .size = sizeof(struct volume),
    .own_materials = true,
    .load = load,
    .release = release,
    .bounds = bounds,
    .detail = detail,
    .walls = walls,
    .find_features = find_features,
    .footprint = footprint,
    .project = project,
    .release_state = release_state,
    .variable = &variable,
};
