#include "base/memory.h"
#include "bodies/volume/labels.h"
#include "bodies/volume/voxels.h"
#include "io/stack.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* More than this many times the material's density is more likely a mask of 0 and 255. */
static const double LIKELY_DENSITY = 4;

struct volume {
    char *file;
    struct syrisc_list voxel_size;
    int axes, raw_type, raw_order;
    struct syrisc_texts labels;
    double full_value, empty_value;
    long raw_size[3], raw_offset;
    struct syrisc_voxels voxels;
};

static const char *const orders[] = {"yzx", "zyx", "xyz", "xzy", "yxz", "zxy", NULL};
static const char *const raw_types[] = {"uint8", "uint16",  "uint32",  "int8", "int16",
                                        "int32", "float32", "float64", NULL};
static const struct syrisc_encoding raw_encodings[] = {
    {1, SYRISC_UNSIGNED, false}, {2, SYRISC_UNSIGNED, false}, {4, SYRISC_UNSIGNED, false},
    {1, SYRISC_SIGNED, false},   {2, SYRISC_SIGNED, false},   {4, SYRISC_SIGNED, false},
    {4, SYRISC_FLOATING, false}, {8, SYRISC_FLOATING, false}};

static const struct syrisc_key keys[] = {
    {SYRISC_KEY(struct volume, file, SYRISC_INPUT_PATH),
     .help = "A TIFF stack, a folder or pattern of slices, a .npy or raw file, or memory:NAME."},
    {SYRISC_KEY(struct volume, voxel_size, SYRISC_LIST), .dimension = SYRISC_LENGTH, .sign = SYRISC_POSITIVE,
     .absent = "as the file says", .help = "The edge of a voxel: one value, or x, y, z."},
    {SYRISC_KEY(struct volume, axes, SYRISC_CHOICE), .choices = orders, .fallback = "yzx",
     .help = "The axes along which pages, rows and columns count: yzx for tomographic slices, zyx for pages "
             "that face the beam."},
    {SYRISC_KEY(struct volume, labels, SYRISC_WORDS_LIST), .absent = "the values are densities of `material`",
     .help = "The material of each voxel value, as in `1: water, 10 to 20: bone`; 0 is empty unless it is "
             "named."},
    {SYRISC_KEY(struct volume, full_value, SYRISC_SCALAR), .fallback = "1",
     .help = "The voxel value at which `material` has its own density."},
    {SYRISC_KEY(struct volume, empty_value, SYRISC_SCALAR), .fallback = "0",
     .help = "The voxel value at and below which there is no `material`."},
    {SYRISC_KEY(struct volume, raw_size, SYRISC_WHOLE_TRIPLE), .sign = SYRISC_POSITIVE,
     .most = SYRISC_MAX_PIXELS_PER_AXIS, .absent = "the file has a header",
     .help = "The columns, rows and pages of a raw file."},
    {SYRISC_KEY(struct volume, raw_type, SYRISC_CHOICE), .choices = raw_types, .fallback = "uint8",
     .help = "The numbers of a raw file."},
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
    if (!self->labels.count == !body->material_count)
        return syrisc_section_refuse(section, "labels", err,
                                     "give either labels, as in labels = 1: water, 2: bone, or one material "
                                     "whose density the values are");
    for (const char *const *key = (const char *const[]){"full_value", "empty_value", NULL}; *key; key++)
        if (self->labels.count && syrisc_section_find(section, *key))
            return syrisc_section_refuse(section, *key, err, "this is for densities, not for labels");
    for (const char *const *key = (const char *const[]){"raw_type", "raw_order", "raw_offset", NULL}; *key;
         key++)
        if (self->raw_size[0] < 0 && syrisc_section_find(section, *key))
            return syrisc_section_refuse(section, *key, err,
                                         "a raw file also needs raw_size = COLUMNS, ROWS, PAGES");
    if (!(self->full_value - self->empty_value > 1e-30))
        return syrisc_section_refuse(section, "full_value", err, "full_value must be above empty_value");
    if (self->voxel_size.count > 1 && self->voxel_size.count != 3)
        return syrisc_section_refuse(section, "voxel_size", err, "give one length, or three for x, y and z");
    return true;
}

static struct syrisc_stack *open_stack(const struct volume *self, struct syrisc_inputs *inputs,
                                       struct syrisc_error *err)
{
    if (self->raw_size[0] < 0) {
        struct syrisc_stack *stack = syrisc_stack_open(self->file, inputs, err);
        if (!stack && strstr(err->message, SYRISC_UNKNOWN_STACK))
            syrisc_refuse(err, "%s: %s; a raw file needs raw_size = COLUMNS, ROWS, PAGES and raw_type",
                          self->file, SYRISC_UNKNOWN_STACK);
        return stack;
    }
    struct syrisc_raw_layout layout = {raw_encodings[self->raw_type], self->raw_size[0], self->raw_size[1],
                                       self->raw_size[2], self->raw_offset};
    layout.encoding.big_endian = self->raw_order;
    return syrisc_stack_open_raw(self->file, &layout, inputs, err);
}

static bool lay_out(struct volume *self, const struct syrisc_stack_shape *shape, struct syrisc_error *err)
{
    struct syrisc_voxels *voxels = &self->voxels;
    *voxels =
        (struct syrisc_voxels){.size = {shape->width, shape->height, shape->pages},
                               .labelled = self->labels.count,
                               .pitch = {shape->pixel_size[0], shape->pixel_size[1], shape->page_spacing},
                               .scale = 1 / (self->full_value - self->empty_value)};
    double count = 1;
    for (int i = 0; i < 3; i++) {
        voxels->axes[i] = orders[self->axes][2 - i] - 'x';
        if (self->voxel_size.count)
            voxels->pitch[i] = self->voxel_size.values[voxels->axes[i] % self->voxel_size.count];
        if (isnan(voxels->pitch[i]))
            return syrisc_refuse(
                err, "%s does not say how large its voxels are; add a line such as voxel_size = 1 um",
                self->file);
        count *= (double)voxels->size[i];
        if (voxels->size[i] > SYRISC_MAX_PIXELS_PER_AXIS || count > SYRISC_MAX_VOXELS)
            return syrisc_refuse(
                err, "%s has %zu x %zu x %zu voxels; the most is %ld along an axis and %ld in all",
                self->file, shape->width, shape->height, shape->pages, SYRISC_MAX_PIXELS_PER_AXIS,
                SYRISC_MAX_VOXELS);
    }
    return true;
}

/* Returns how many it has done. Adds the matter, and what is clipped below the empty value, to `sums`. */
static size_t take_densities(const struct volume *self, const double *values, size_t count, float *densities,
                             double sums[2])
{
    double matter = 0, clipped = 0;
    size_t i = 0;
    for (; i < count && fabs(values[i] - self->empty_value) <= FLT_MAX; i++) {
        double value = values[i] - self->empty_value, kept = SYRISC_MAX(value, 0);
        matter += kept;
        clipped += kept - value;
        densities[i] = (float)kept;
    }
    sums[0] += matter;
    sums[1] += clipped;
    return i;
}

static bool refuse_voxel(const struct volume *self, const double *values, size_t index,
                         struct syrisc_error *err)
{
    if (self->labels.count && isfinite(values[index]))
        syrisc_refuse(err, "the label %.10g has no material; add \"%.10g: NAME\" to labels", values[index],
                      values[index]);
    else
        syrisc_refuse(err, "the voxel is NaN or infinite");
    return syrisc_error_prefix(err, "%s: page %zu, row %zu, column %zu", self->file, self->voxels.pages,
                               index / self->voxels.size[0], index % self->voxels.size[0]);
}

static bool read_pages(struct volume *self, struct syrisc_stack *stack, const struct syrisc_labels *labels,
                       double sums[2], struct syrisc_error *err)
{
    struct syrisc_voxels *voxels = &self->voxels;
    size_t count = voxels->size[0] * voxels->size[1];
    double *values = syrisc_calloc(count, sizeof *values, err);
    bool ok = values;
    for (size_t page = 0; ok && page < voxels->size[2]; page++) {
        float *room = syrisc_voxels_room(voxels, err);
        if (!(ok = room && syrisc_stack_read_doubles(stack, page, values, err)))
            break;
        size_t done = labels->count ? syrisc_labels_apply(labels, values, count, room)
                                    : take_densities(self, values, count, room, sums);
        ok = done == count ? syrisc_voxels_add_page(voxels, err) : refuse_voxel(self, values, done, err);
    }
    free(values);
    return ok;
}

static bool warn(const struct volume *self, const struct syrisc_section *section, const double sums[2],
                 struct syrisc_texts *warnings, struct syrisc_error *err)
{
    const struct syrisc_voxels *voxels = &self->voxels;
    if (!voxels->high[0])
        return syrisc_section_warn(section, "file", warnings, err, "every voxel of %s is empty", self->file);
    if (voxels->greatest * voxels->scale > LIKELY_DENSITY && !syrisc_section_find(section, "full_value") &&
        !syrisc_section_warn(section, "file", warnings, err,
                             "voxels have up to %.4g times the material's density; set full_value to the "
                             "value that stands for its own",
                             voxels->greatest * voxels->scale))
        return false;
    return sums[1] <= 1e-3 * sums[0] || syrisc_section_find(section, "empty_value") ||
           syrisc_section_warn(section, "file", warnings, err,
                               "negative voxels, which amount to %.2g %% of the matter, count as empty; "
                               "empty_value sets where matter begins",
                               100 * sums[1] / sums[0]);
}

static bool load(struct syrisc_body *body, const struct syrisc_loader *loader, struct syrisc_error *err)
{
    struct volume *self = body->shape;
    if (!check_keys(self, body, err))
        return false;
    struct syrisc_labels labels = {0};
    if (self->labels.count && !syrisc_labels_parse(&labels, &self->labels, body, loader, err)) {
        free(labels.ranges);
        return syrisc_section_locate(body->section, "labels", err);
    }
    double sums[2] = {0};
    struct syrisc_stack *stack = open_stack(self, loader->inputs, err);
    bool ok =
        stack && lay_out(self, syrisc_stack_shape(stack), err) && read_pages(self, stack, &labels, sums, err);
    syrisc_stack_destroy(stack);
    free(labels.ranges);
    return ok ? warn(self, body->section, sums, loader->warnings, err)
              : syrisc_section_locate(body->section, "file", err);
}

static void release(void *shape)
{
    syrisc_voxels_clear(&((struct volume *)shape)->voxels);
}

static struct syrisc_bounds bounds(const void *shape)
{
    const struct syrisc_voxels *voxels = &((const struct volume *)shape)->voxels;
    return syrisc_voxels_bounds(voxels, voxels->low, voxels->high[0] ? voxels->high : voxels->size);
}

static struct syrisc_detail detail(const void *shape, const struct syrisc_pose *pose)
{
    return syrisc_voxels_detail(&((const struct volume *)shape)->voxels, pose);
}

static struct syrisc_footprint footprint(const void *shape, size_t samples)
{
    (void)samples;
    return syrisc_voxels_footprint(&((const struct volume *)shape)->voxels);
}

static bool project(const void *shape, const struct syrisc_cast *cast, struct syrisc_error *err)
{
    return syrisc_voxels_project(&((const struct volume *)shape)->voxels, cast, err);
}

const struct syrisc_body_type syrisc_volume_body = {
    .name = "volume",
    .help = "A block of voxels: labels that stand for materials, or the density of one.",
    .keys = keys,
    .size = sizeof(struct volume),
    .own_materials = true,
    .load = load,
    .release = release,
    .bounds = bounds,
    .detail = detail,
    .footprint = footprint,
    .project = project,
    .release_state = syrisc_voxels_release_state,
};
