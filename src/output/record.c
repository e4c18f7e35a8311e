#include "output/record.h"

#include "base/limits.h"
#include "base/memory.h"
#include "io/paths.h"
#include "output/file.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SCENE_MARK "; scene\n"
#define END_MARK "\n; end of syrisc record, bytes = "
#define END_DIGITS 10
#define END_BYTES (sizeof END_MARK - 1 + END_DIGITS + 1)
#define FRAME_LINE_BYTES 200

static const char *const sample_names[] = {
    [SYRISC_FLOAT32] = "float32",      [SYRISC_FLOAT64] = "float64", [SYRISC_UINT8] = "uint8",
    [SYRISC_UINT16] = "uint16",        [SYRISC_UINT32] = "uint32",   [SYRISC_COMPLEX64] = "complex64",
    [SYRISC_COMPLEX128] = "complex128"};
static const char *const kind_names[] = {
    [SYRISC_PROJECTION] = "projection", [SYRISC_FLAT] = "flat", [SYRISC_DARK] = "dark"};

enum field_type { TEXT, WHOLE, REAL };

#define AT(member) offsetof(struct syrisc_record, member)
static const struct field {
    const char *name;
    enum field_type type;
    size_t offset;
} fields[] = {
    {"output", TEXT, AT(place.output)},
    {"quantity", TEXT, AT(dataset.quantity)},
    {"unit", TEXT, AT(dataset.unit)},
    {"width", WHOLE, AT(dataset.width)},
    {"height", WHOLE, AT(dataset.height)},
    {"layers", WHOLE, AT(dataset.layers)},
    {"projections", WHOLE, AT(place.counts[SYRISC_PROJECTION])},
    {"flats", WHOLE, AT(place.counts[SYRISC_FLAT])},
    {"darks", WHOLE, AT(place.counts[SYRISC_DARK])},
    {"first_page", WHOLE, AT(place.first_page)},
    {"pages", WHOLE, AT(place.pages)},
    {"offset", WHOLE, AT(place.offset)},
    {"pixel_width_m", REAL, AT(dataset.pixel_size[0])},
    {"pixel_height_m", REAL, AT(dataset.pixel_size[1])},
    {"source_distance_m", REAL, AT(dataset.source_distance)},
    {"energy_kev", REAL, AT(dataset.optics.energy)},
    {"exposure_s", REAL, AT(dataset.exposure)},
    {"axis_column", REAL, AT(dataset.axis)},
    {"tilt_rad", REAL, AT(dataset.tilt)},
    {"steps", WHOLE, AT(dataset.steps)},
    {"periods", REAL, AT(dataset.periods)},
    {"delta", REAL, AT(dataset.optics.delta)},
    {"beta", REAL, AT(dataset.optics.beta)},
    {"material", TEXT, AT(dataset.material)},
    {"empty_beam", REAL, AT(dataset.empty_beam)},
    {"tolerance", REAL, AT(dataset.tolerance)},
    {"sweep", TEXT, AT(dataset.sweep)},
    {"input_digest", WHOLE, AT(dataset.input_digest)},
};

bool syrisc_datasets_share_scene(const struct syrisc_dataset *a, const struct syrisc_dataset *b)
{
    return !strcmp(a->scene ? a->scene : "", b->scene ? b->scene : "") &&
           (!a->input_digest || !b->input_digest || a->input_digest == b->input_digest);
}

/* Brief where that loses nothing. */
static void append_real(struct syrisc_string *text, double value)
{
    size_t start = text->length;
    syrisc_string_printf(text, " %.15g", isnan(value) ? NAN : value);
    if (text->failed || isnan(value) || syrisc_strtod(text->data + start, NULL) == value)
        return;
    text->length = start;
    syrisc_string_printf(text, " %.17g", value);
}

static void append_field(struct syrisc_string *text, const struct field *field,
                         const struct syrisc_record *record)
{
    const void *member = (const char *)record + field->offset;
    syrisc_string_printf(text, "; %s =", field->name);
    if (field->type == WHOLE) {
        syrisc_string_printf(text, " %zu", *(const size_t *)member);
    } else if (field->type == REAL) {
        append_real(text, *(const double *)member);
    } else {
        const char *value = *(const char *const *)member ? *(const char *const *)member : "";
        syrisc_string_printf(text, " ");
        syrisc_string_name(text, value, strcspn(value, "\r\n"));
    }
    syrisc_string_append(text, "\n", 1);
}

static void append_frame(struct syrisc_string *text, const struct syrisc_frame *frame)
{
    const double values[] = {frame->angle,       frame->time,        frame->position[0],
                             frame->position[1], frame->position[2], frame->value};
    syrisc_string_printf(text, "; frame = %s %zu", kind_names[frame->kind], frame->number);
    for (size_t i = 0; i < SYRISC_COUNT_OF(values); i++)
        append_real(text, values[i]);
    syrisc_string_append(text, "\n", 1);
}

static void append_layer(struct syrisc_string *text, struct syrisc_optics optics)
{
    syrisc_string_printf(text, "; layer =");
    append_real(text, optics.energy);
    append_real(text, optics.delta);
    append_real(text, optics.beta);
    syrisc_string_append(text, "\n", 1);
}

char *syrisc_record_format(const struct syrisc_dataset *dataset, const struct syrisc_record_place *place,
                           struct syrisc_error *err)
{
    const struct syrisc_record record = {.dataset = *dataset, .place = *place};
    struct syrisc_string text = {0};
    syrisc_string_printf(&text, "; syrisc = %s\n; format = %d\n; sample = %s\n; series = %s\n",
                         syrisc_version(), SYRISC_RECORD_FORMAT, sample_names[dataset->sample],
                         dataset->is_series ? "yes" : "no");
    for (size_t i = 0; i < SYRISC_COUNT_OF(fields); i++)
        append_field(&text, &fields[i], &record);
    for (size_t i = 0; i < dataset->distance_count; i++) {
        syrisc_string_printf(&text, "; distance_m =");
        append_real(&text, dataset->distances[i]);
        syrisc_string_append(&text, "\n", 1);
    }
    for (size_t i = 0; dataset->layer_optics && i < dataset->layers; i++)
        append_layer(&text, dataset->layer_optics[i]);
    if (dataset->frame_count)
        syrisc_string_printf(&text, "; columns = kind number angle_rad time_s x_m y_m z_m value\n");
    for (size_t i = 0; i < dataset->frame_count; i++)
        append_frame(&text, &dataset->frames[i]);
    syrisc_string_printf(&text, SCENE_MARK "%s", dataset->scene ? dataset->scene : "");
    syrisc_string_printf(&text, END_MARK "%0*zu\n", END_DIGITS, text.length + END_BYTES);
    return syrisc_string_finish(&text, err);
}

/* The parsers below move `*cursor` past what they read. */
static bool parse_whole(char **cursor, size_t *value)
{
    *cursor += strspn(*cursor, " ");
    size_t digits = strspn(*cursor, "0123456789");
    *value = strtoull(*cursor, cursor, 10);
    return digits > 0 && digits < 16;
}

static bool parse_real(char **cursor, double *value)
{
    const char *start = *cursor;
    *value = syrisc_strtod(start, cursor);
    return *cursor != start;
}

static bool parse_word(char **cursor, const char *const *words, size_t count, size_t *index)
{
    size_t length = strcspn(*cursor, " ");
    for (*index = 0; *index < count; ++*index)
        if (strlen(words[*index]) == length && !strncmp(*cursor, words[*index], length))
            break;
    *cursor += length;
    return *index < count;
}

static bool parse_frame(char *value, struct syrisc_frame *frame)
{
    size_t kind;
    if (!parse_word(&value, kind_names, SYRISC_COUNT_OF(kind_names), &kind))
        return false;
    frame->kind = (enum syrisc_frame_kind)kind;
    return parse_whole(&value, &frame->number) && parse_real(&value, &frame->angle) &&
           parse_real(&value, &frame->time) && parse_real(&value, &frame->position[0]) &&
           parse_real(&value, &frame->position[1]) && parse_real(&value, &frame->position[2]) &&
           parse_real(&value, &frame->value);
}

static bool parse_layer(char *value, struct syrisc_optics *optics)
{
    return parse_real(&value, &optics->energy) && parse_real(&value, &optics->delta) &&
           parse_real(&value, &optics->beta);
}

/* Names that this version does not know are passed over. */
static bool parse_entry(struct syrisc_record *self, const char *name, char *value)
{
    struct syrisc_dataset *dataset = &self->dataset;
    if (!strcmp(name, "frame"))
        return parse_frame(value, &self->frames[dataset->frame_count++]);
    if (!strcmp(name, "layer"))
        return parse_layer(value, &self->layer_optics[self->layer_count++]);
    if (!strcmp(name, "distance_m"))
        return parse_real(&value, &self->distances[dataset->distance_count++]);
    if (!strcmp(name, "series"))
        dataset->is_series = !strcmp(value, "yes");
    if (!strcmp(name, "sample")) {
        size_t sample;
        if (!parse_word(&value, sample_names, SYRISC_COUNT_OF(sample_names), &sample))
            return false;
        dataset->sample = (enum syrisc_sample)sample;
    }
    for (size_t i = 0; i < SYRISC_COUNT_OF(fields); i++) {
        void *member = (char *)self + fields[i].offset;
        if (strcmp(name, fields[i].name) != 0)
            continue;
        if (fields[i].type != TEXT)
            return fields[i].type == WHOLE ? parse_whole(&value, member) : parse_real(&value, member);
        *(const char **)member = value;
    }
    return true;
}

static size_t count_lines(const char *text, const char *start)
{
    size_t count = 0, length = strlen(start);
    for (const char *line = text; *line; line = strchr(line, '\n') + 1)
        count += !strncmp(line, start, length);
    return count;
}

static bool is_plausible(const struct syrisc_record *self)
{
    const struct syrisc_dataset *dataset = &self->dataset;
    for (size_t kind = 0; kind < 3; kind++)
        if (self->place.counts[kind] > SYRISC_MAX_STORED_FRAMES)
            return false;
    return self->place.output && dataset->quantity && dataset->unit && dataset->width && dataset->height &&
           dataset->layers && dataset->width <= SYRISC_MAX_PIXELS_PER_AXIS &&
           dataset->height <= SYRISC_MAX_PIXELS_PER_AXIS && dataset->layers <= SYRISC_MAX_PIXELS_PER_AXIS &&
           dataset->distance_count <= SYRISC_MAX_DISTANCES &&
           (!self->layer_count || self->layer_count == dataset->layers);
}

static bool parse_lines(struct syrisc_record *self)
{
    for (char *line = self->text, *end; *line; line = end + 1) {
        end = strchr(line, '\n');
        *end = '\0';
        char *equals = strstr(line, " = ");
        if (strncmp(line, "; ", 2) != 0 || !equals || equals < line + 2)
            return false;
        *equals = '\0';
        if (!parse_entry(self, line + 2, equals + 3))
            return false;
    }
    return true;
}

bool syrisc_record_parse(struct syrisc_record *self, char *text, struct syrisc_error *err)
{
    *self = (struct syrisc_record){.text = text};
    char *format = strstr(text, "\n; format = "), *scene = strstr(text, "\n" SCENE_MARK);
    size_t length = strlen(text), version = 0;
    if (format && (format += strlen("\n; format = "), parse_whole(&format, &version)) &&
        version > SYRISC_RECORD_FORMAT)
        return syrisc_refuse(err, "it has format %zu, which needs a newer syrisc", version);
    if (!version || !scene || strlen(scene) < sizeof SCENE_MARK + END_BYTES)
        return syrisc_refuse(err, "its syrisc record is damaged");
    text[length - END_BYTES] = scene[1] = '\0';
    self->dataset.scene = scene + sizeof SCENE_MARK;
    size_t layers = count_lines(text, "; layer = ");
    if ((layers && !(self->layer_optics = syrisc_calloc(layers, sizeof *self->layer_optics, err))) ||
        !(self->frames = syrisc_calloc(count_lines(text, "; frame = "), sizeof *self->frames, err)) ||
        !(self->distances = syrisc_calloc(count_lines(text, "; distance_m = "), sizeof(double), err)))
        return false;
    self->dataset.frames = self->frames;
    self->dataset.layer_optics = self->layer_optics;
    self->dataset.distances = self->distances;
    return (parse_lines(self) && is_plausible(self)) || syrisc_refuse(err, "its syrisc record is damaged");
}

/* The length of the record at the file's end, or 0. A TIFF has a zero byte after it. */
static size_t find_record(int descriptor, uint64_t *offset)
{
    struct stat status;
    char tail[END_BYTES + 2] = "";
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) || (size_t)status.st_size <= END_BYTES ||
        !syrisc_file_read_at(descriptor, tail, END_BYTES + 1, status.st_size - END_BYTES - 1))
        return 0;
    size_t padding = !tail[END_BYTES], end = status.st_size - padding, length;
    char *mark = tail + 1 - padding, *digits = mark + strlen(END_MARK);
    if (strncmp(mark, END_MARK, strlen(END_MARK)) != 0 || !parse_whole(&digits, &length) || length > end ||
        length > 2 * SYRISC_MAX_SCENE_BYTES + (size_t)FRAME_LINE_BYTES * SYRISC_MAX_FRAMES)
        return 0;
    *offset = end - length;
    return length;
}

/* The same for a PNG, where it is a text chunk before the pixels. */
static size_t find_in_png(int descriptor, uint64_t *offset)
{
    static const char signature[] = "\x89PNG\r\n\x1a\n", start[] = "iTXtsyrisc\0\0\0\0";
    unsigned char head[4 + sizeof start];
    if (!syrisc_file_read_at(descriptor, head, 8, 0) || memcmp(head, signature, 8) != 0)
        return 0;
    for (uint64_t at = 8, chunk = 0; chunk < 16 && syrisc_file_read_at(descriptor, head, sizeof head, at);
         chunk++) {
        size_t length = __builtin_bswap32((uint32_t)syrisc_get_little(head, 4)), skipped = sizeof start - 4;
        *offset = at + sizeof head;
        if (!memcmp(head + 4, start, sizeof start))
            return length > skipped && length < 2 * SYRISC_MAX_SCENE_BYTES ? length - skipped : 0;
        at += length + 12;
    }
    return 0;
}

bool syrisc_record_read(struct syrisc_record *self, const char *path, struct syrisc_error *err)
{
    *self = (struct syrisc_record){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        syrisc_file_explain(err, "read", path);
        err->status = SYRISC_BAD_INPUT;
        return false;
    }
    uint64_t offset = 0;
    size_t length = find_record(descriptor, &offset);
    if (!length)
        length = find_in_png(descriptor, &offset);
    bool ok = !length || ((self->text = syrisc_calloc(length + 1, 1, err)) &&
                          (syrisc_file_read_at(descriptor, self->text, length, offset) ||
                           syrisc_file_fail(err, "read", path)));
    close(descriptor);
    if (!ok || !length)
        return ok;
    return syrisc_record_parse(self, self->text, err) || syrisc_error_prefix(err, "%s", path);
}

void syrisc_record_clear(struct syrisc_record *self)
{
    free(self->text);
    free(self->frames);
    free(self->distances);
    free(self->layer_optics);
    *self = (struct syrisc_record){0};
}
