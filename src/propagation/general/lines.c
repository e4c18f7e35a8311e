/* clFFT is fast on short lines only, on GPUs and CPUs alike. Long ones are first split into four, again and
 * again, which leaves the bins shuffled; a filter need not sort them. A period that clFFT cannot take becomes
 * Bluestein's convolution with a chirp. */
#include "propagation/general/lines.h"

#include "base/memory.h"
#include "propagation/check.h"
#include "propagation/general/fft.h"
#include "propagation/host_fft.h"

enum { LONGEST_LINE = 1 << 24, BEST_CORE = 32, RADIX = 4, CPU_PACK = 4 /* the kernels' PACK */ };

struct syrisc_lines {
    struct syrisc_queue *queue;
    enum syrisc_precision precision;
    struct syrisc_line_shape shape;
    long core; /* the length left to clFFT */
    struct syrisc_fft *fft;
    struct syrisc_buffer *twiddles; /* those of a span begin at span / RADIX */
    struct syrisc_buffer *chirp, *chirp_spectrum;
};

static long core_of(long length)
{
    while (length > BEST_CORE && length % (RADIX * CPU_PACK) == 0)
        length /= RADIX;
    return length;
}

static bool has_factors_up_to(long length, long largest)
{
    for (long factor = 2; factor <= largest; factor++)
        while (length % factor == 0)
            length /= factor;
    return length == 1;
}

/* Six lengths to an octave waste little, and keep the programs that clFFT compiles few. */
static long fast_length(long least)
{
    long best = 0;
    static const long odd_parts[] = {1, 3, 5, 9, 15, 7};
    for (size_t i = 0; i < SYRISC_COUNT_OF(odd_parts); i++) {
        long length = odd_parts[i];
        while (length < least)
            length *= 2;
        best = best && best < length ? best : length;
    }
    return best;
}

struct syrisc_line_shape syrisc_line_shape(long extent, bool periodic, enum syrisc_precision precision,
                                           const struct syrisc_device_info *info)
{
    if (extent < 1 || extent > LONGEST_LINE)
        return (struct syrisc_line_shape){0};
    if (!periodic)
        return (struct syrisc_line_shape){fast_length(extent), fast_length(extent)};
    bool direct = has_factors_up_to(extent, 13) && core_of(extent) <= syrisc_fft_longest(precision, info);
    return (struct syrisc_line_shape){extent, direct ? extent : fast_length(2 * extent - 1)};
}

double syrisc_line_cost(long length, const struct syrisc_device_info *info)
{
    (void)info;
    return (has_factors_up_to(length, 2) ? 1 : 1.15) * (0.5 + log2((double)length) / 16);
}

static long shuffled_bin(const struct syrisc_lines *self, long position)
{
    long bin = 0, step = 1;
    for (long span = self->shape.length; span > self->core; span /= RADIX, step *= RADIX) {
        bin += step * (position / (span / RADIX));
        position %= span / RADIX;
    }
    return bin + step * position;
}

long syrisc_lines_bin(const struct syrisc_lines *self, long position)
{
    return self->chirp ? position : shuffled_bin(self, position);
}

static struct syrisc_buffer *upload(const struct syrisc_lines *self, const double complex *table,
                                    struct syrisc_error *err)
{
    size_t reals = 2 * self->shape.length;
    struct syrisc_buffer *buffer =
        syrisc_buffer_acquire(self->queue, reals * syrisc_real_size(self->precision), err);
    if (buffer &&
        syrisc_queue_write_reals(self->queue, buffer, 0, (const double *)table, reals, self->precision, err))
        return buffer;
    syrisc_buffer_release(buffer);
    return NULL;
}

static bool make_twiddles(struct syrisc_lines *self, struct syrisc_error *err)
{
    double complex *table = syrisc_calloc(self->shape.length, sizeof *table, err);
    for (long span = self->shape.length; table && span > self->core; span /= RADIX)
        for (long i = 0; i < span / RADIX; i++)
            table[span / RADIX + i] = syrisc_turn(-(double)i / (double)span);
    self->twiddles = table ? upload(self, table, err) : NULL;
    free(table);
    return self->twiddles != NULL;
}

static bool make_chirps(struct syrisc_lines *self, struct syrisc_error *err)
{
    long length = self->shape.length;
    double complex *table = syrisc_calloc(2 * length, sizeof *table, err);
    if (!table)
        return false;
    double complex *kernel = table + length;
    for (long i = 0; i < self->shape.bins; i++) {
        table[i] = syrisc_chirp(i, self->shape.bins);
        kernel[i] = kernel[(length - i) % length] = conj(table[i]) / (double)length;
    }
    if ((self->chirp = upload(self, table, err)) && syrisc_host_fft(kernel, length, err)) {
        for (long i = 0; i < length; i++)
            table[i] = kernel[shuffled_bin(self, i)];
        self->chirp_spectrum = upload(self, table, err);
    }
    free(table);
    return self->chirp_spectrum != NULL;
}

struct syrisc_lines *syrisc_lines_create(struct syrisc_queue *queue, struct syrisc_line_shape shape,
                                         size_t most, enum syrisc_precision precision,
                                         struct syrisc_error *err)
{
    /* Tools transform lines without a propagator, but with its program. */
    struct syrisc_beamline plain = {.precision = precision, .plane_count = 1};
    if (!syrisc_propagator_check(&syrisc_general_propagator, queue, &plain, 1, false, err))
        return NULL;
    struct syrisc_lines *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    long core = core_of(shape.length);
    *self = (struct syrisc_lines){.queue = queue, .precision = precision, .shape = shape, .core = core};
    if (shape.length == 1)
        return self;
    self->fft = syrisc_fft_create(queue, core, most * (shape.length / core), precision, err);
    if (self->fft && (core == shape.length || make_twiddles(self, err)) &&
        (shape.bins == shape.length || make_chirps(self, err)))
        return self;
    syrisc_lines_destroy(self);
    return NULL;
}

void syrisc_lines_destroy(struct syrisc_lines *self)
{
    if (!self)
        return;
    syrisc_fft_destroy(self->fft);
    syrisc_buffer_release(self->twiddles);
    syrisc_buffer_release(self->chirp);
    syrisc_buffer_release(self->chirp_spectrum);
    free(self);
}

struct block {
    struct syrisc_buffer *data;
    size_t rows, layers;
};

static bool split(const struct syrisc_lines *self, struct block block, long span, long parts, bool forward,
                  struct syrisc_error *err)
{
    static const char *const names[2][2] = {{"join_4", "join_16"}, {"split_4", "split_16"}};
    long pack = syrisc_queue_info(self->queue)->is_cpu ? CPU_PACK : 1;
    struct syrisc_range range = {.global = {self->shape.length / (parts * pack), block.rows, block.layers}};
    return syrisc_kernel_launch(
        syrisc_general_kernel(self->queue, self->precision, names[forward][parts > RADIX], err), range,
        SYRISC_ARGUMENTS(SYRISC_BUFFER(block.data), SYRISC_INT2(self->shape.length, block.rows),
                         SYRISC_BUFFER(self->twiddles), SYRISC_INT(span)),
        err);
}

/* Of every span of samples in the block. */
static bool transform_spans(const struct syrisc_lines *self, struct block block, long span, bool forward,
                            struct syrisc_error *err)
{
    if (span == self->core)
        return syrisc_fft_run(self->fft, block.data, block.rows * block.layers * (self->shape.length / span),
                              forward, err);
    long parts = span / RADIX > self->core ? RADIX * RADIX : RADIX;
    return (!forward || split(self, block, span, parts, true, err)) &&
           transform_spans(self, block, span / parts, forward, err) &&
           (forward || split(self, block, span, parts, false, err));
}

static bool transform(const struct syrisc_lines *self, struct block block, bool forward,
                      struct syrisc_error *err)
{
    return transform_spans(self, block, self->shape.length, forward, err);
}

/* By the table on the way there, and by its conjugate on the way back. */
static bool multiply(const struct syrisc_lines *self, struct block block, const struct syrisc_buffer *table,
                     bool forward, struct syrisc_error *err)
{
    struct syrisc_range range = {.global = {self->shape.length, block.rows, block.layers}};
    return syrisc_kernel_launch(
        syrisc_general_kernel(self->queue, self->precision, "multiply_lines", err), range,
        SYRISC_ARGUMENTS(SYRISC_BUFFER(block.data), SYRISC_INT2(self->shape.length, block.rows),
                         SYRISC_BUFFER(table), SYRISC_REAL(forward ? 1 : -1)),
        err);
}

bool syrisc_lines_transform(struct syrisc_lines *self, struct syrisc_buffer *data, size_t rows, size_t layers,
                            bool forward, struct syrisc_error *err)
{
    struct block block = {data, rows, layers};
    if (!self->chirp)
        return !self->fft || transform(self, block, forward, err);
    /* The last chirp of the way there and the first of the way back cancel. */
    return (!forward || multiply(self, block, self->chirp, true, err)) && transform(self, block, true, err) &&
           multiply(self, block, self->chirp_spectrum, forward, err) && transform(self, block, false, err) &&
           (forward || multiply(self, block, self->chirp, false, err));
}
