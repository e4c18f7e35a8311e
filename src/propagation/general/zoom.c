/* window = Ky (wave Kx^T), where the matrix of an axis is ordered [window sample][map sample]. */
#include "propagation/general/zoom.h"

#include "base/memory.h"
#include "propagation/general/fft.h"

#include <clblast_c.h>
#include <pthread.h>
#include <string.h>

/* CLBlast may copy each matrix of a product, padded to its tiles. */
enum { LARGEST_TILE = 128 };

/* CLBlast keeps its programs, and with them their OpenCL contexts, until its cache is cleared. */
static struct {
    pthread_mutex_t lock;
    size_t holders;
} library = {.lock = PTHREAD_MUTEX_INITIALIZER};

struct syrisc_zoom {
    struct syrisc_queue *queue;
    const struct syrisc_beamline *beamline;
    struct syrisc_buffer *matrices[2], *halfway;
    struct syrisc_batch filled; /* the energies that the matrices hold */
    struct syrisc_grid *window;
};

static void hold_library(void)
{
    pthread_mutex_lock(&library.lock);
    library.holders++;
    pthread_mutex_unlock(&library.lock);
}

static void let_library_go(void)
{
    pthread_mutex_lock(&library.lock);
    if (!--library.holders)
        CLBlastClearCache();
    pthread_mutex_unlock(&library.lock);
}

bool syrisc_zoom_hold(struct syrisc_error *err)
{
    if (!syrisc_fft_hold(err))
        return false;
    hold_library();
    return true;
}

void syrisc_zoom_let_go(void)
{
    let_library_go();
    syrisc_fft_let_go();
}

double syrisc_zoom_operations(const struct syrisc_beamline *beamline)
{
    const struct syrisc_axis *x = &beamline->axes[0], *y = &beamline->axes[1];
    return 8 * (double)x->keep_count * (double)y->extent * (double)(x->extent + y->keep_count);
}

static size_t matrix_bytes(const struct syrisc_beamline *beamline, long rows, long columns, size_t tile)
{
    return syrisc_round_up(rows, tile) * syrisc_round_up(columns, tile) * 2 *
           syrisc_real_size(beamline->precision);
}

struct syrisc_demand syrisc_zoom_demand(const struct syrisc_beamline *beamline,
                                        const struct syrisc_device_info *info)
{
    (void)info;
    const struct syrisc_axis *x = &beamline->axes[0], *y = &beamline->axes[1];
    const long shapes[][2] = {{x->keep_count, x->extent},
                              {y->keep_count, y->extent},
                              {y->extent, x->keep_count},
                              {y->keep_count, x->keep_count}};
    struct syrisc_demand demand = {.largest = matrix_bytes(beamline, y->extent, x->extent, LARGEST_TILE)};
    demand.per_energy = demand.largest;
    for (size_t i = 0; i < SYRISC_COUNT_OF(shapes); i++) {
        size_t copy = matrix_bytes(beamline, shapes[i][0], shapes[i][1], LARGEST_TILE);
        demand.per_energy += matrix_bytes(beamline, shapes[i][0], shapes[i][1], 1) + copy;
        demand.largest = SYRISC_MAX(demand.largest, copy);
    }
    return demand;
}

/* CLBlast's kernel for large products overruns its buffers with some of its own tunings, which it has for
 * Intel's GPUs and for RTX and RX cards. Only NVIDIA's other cards keep that kernel, for its speed. */
static bool avoid_faulty_kernel(struct syrisc_queue *queue, enum syrisc_precision precision,
                                struct syrisc_error *err)
{
    const struct syrisc_device_info *info = syrisc_queue_info(queue);
    if (info->is_nvidia && !strstr(info->name, "RTX"))
        return true;
    cl_device_id id;
    cl_int status = clGetCommandQueueInfo(syrisc_queue_handle(queue), CL_QUEUE_DEVICE, sizeof id, &id, NULL);
    pthread_mutex_lock(&library.lock);
    if (status == CL_SUCCESS)
        status = CLBlastOverrideParameters(
            id, "GemmRoutine",
            precision == SYRISC_DOUBLE ? CLBlastPrecisionComplexDouble : CLBlastPrecisionComplexSingle, 1,
            (const char *[]){"XGEMM_MIN_INDIRECT_SIZE"}, &(size_t){1 << 21});
    pthread_mutex_unlock(&library.lock);
    return syrisc_cl_check(status, "CLBlastOverrideParameters", err);
}

struct syrisc_zoom *syrisc_zoom_create(struct syrisc_queue *queue, const struct syrisc_beamline *beamline,
                                       size_t batch, struct syrisc_error *err)
{
    if (!avoid_faulty_kernel(queue, beamline->precision, err))
        return NULL;
    struct syrisc_zoom *self = syrisc_calloc(1, sizeof *self, err);
    if (!self)
        return NULL;
    hold_library();
    *self = (struct syrisc_zoom){.queue = queue, .beamline = beamline};
    const struct syrisc_axis *x = &beamline->axes[0], *y = &beamline->axes[1];
    struct syrisc_grid_shape shape = syrisc_grid_shape((long[]){x->keep_count, y->keep_count}, false, false,
                                                       beamline->precision, syrisc_queue_info(queue));
    if ((self->matrices[0] = syrisc_buffer_acquire(
             queue, batch * matrix_bytes(beamline, x->keep_count, x->extent, 1), err)) &&
        (self->matrices[1] = syrisc_buffer_acquire(
             queue, batch * matrix_bytes(beamline, y->keep_count, y->extent, 1), err)) &&
        (self->halfway = syrisc_buffer_acquire(
             queue, batch * matrix_bytes(beamline, y->extent, x->keep_count, 1), err)) &&
        (self->window = syrisc_grid_create(queue, &shape, batch, err)))
        return self;
    syrisc_zoom_destroy(self);
    return NULL;
}

void syrisc_zoom_destroy(struct syrisc_zoom *self)
{
    if (!self)
        return;
    syrisc_buffer_release(self->matrices[0]);
    syrisc_buffer_release(self->matrices[1]);
    syrisc_buffer_release(self->halfway);
    syrisc_grid_destroy(self->window);
    free(self);
    let_library_go();
}

const struct syrisc_grid *syrisc_zoom_window(const struct syrisc_zoom *self)
{
    return self->window;
}

static bool fill_matrix(const struct syrisc_zoom *self, int index, size_t layer, double energy,
                        struct syrisc_error *err)
{
    const struct syrisc_beamline *beamline = self->beamline;
    const struct syrisc_axis *axis = &beamline->axes[index];
    double spread = syrisc_wavelength(energy) * beamline->planes[beamline->plane_count - 1].distance /
                    (axis->pitch * axis->pitch);
    struct syrisc_program program = {.file = "general/zoom.cl", .precision = beamline->precision};
    return syrisc_kernel_launch(
        syrisc_kernel_get(self->queue, &program, "zoom_matrix", err),
        (struct syrisc_range){.global = {axis->extent, axis->keep_count}},
        SYRISC_ARGUMENTS(SYRISC_BUFFER(self->matrices[index]), SYRISC_INT2(axis->extent, axis->keep_count),
                         SYRISC_INT(layer), SYRISC_COORD(axis->zoom_first / axis->pitch),
                         SYRISC_COORD(axis->zoom_pitch / axis->pitch), SYRISC_COORD(spread)),
        err);
}

static bool fill_matrices(struct syrisc_zoom *self, struct syrisc_batch batch, struct syrisc_error *err)
{
    if (self->filled.first == batch.first && self->filled.count >= batch.count)
        return true;
    self->filled.count = 0;
    for (size_t i = 0; i < batch.count; i++)
        for (int axis = 0; axis < 2; axis++)
            if (!fill_matrix(self, axis, i, self->beamline->energies[batch.first + i], err))
                return false;
    self->filled = batch;
    return true;
}

/* Layers of a row-major matrix. */
struct operand {
    struct syrisc_buffer *data;
    size_t rows, columns, stride;
};

static bool multiply(const struct syrisc_zoom *self, struct operand a, struct operand b,
                     CLBlastTranspose b_turn, struct operand c, size_t layers, struct syrisc_error *err)
{
    cl_command_queue queue = syrisc_queue_handle(self->queue);
    size_t bytes = layers * matrix_bytes(self->beamline, (long)c.rows, (long)c.columns, 1);
    /* CLBlast multiplies the old result by 0, which would keep a NaN. */
    if (!syrisc_queue_zero(self->queue, c.data, 0, bytes, err) || !syrisc_queue_span_begin(self->queue, err))
        return false;
#define MULTIPLY(routine, scalar)                                                                            \
    routine(CLBlastLayoutRowMajor, CLBlastTransposeNo, b_turn, c.rows, c.columns, a.columns,                 \
            (scalar){{1, 0}}, a.data->handle, 0, a.stride, a.rows *a.stride, b.data->handle, 0, b.stride,    \
            b.rows *b.stride, (scalar){{0, 0}}, c.data->handle, 0, c.stride, c.rows *c.stride, layers,       \
            &queue, NULL)
    pthread_mutex_lock(&library.lock);
    syrisc_gate_enter(self->queue, 0, SYRISC_ANY_WIDTH);
    cl_int status = self->beamline->precision == SYRISC_DOUBLE
                        ? MULTIPLY(CLBlastZgemmStridedBatched, cl_double2)
                        : MULTIPLY(CLBlastCgemmStridedBatched, cl_float2);
    status = syrisc_gate_leave(self->queue, status);
    pthread_mutex_unlock(&library.lock);
#undef MULTIPLY
    return syrisc_cl_check(status, "CLBlast's matrix product", err) &&
           syrisc_queue_span_end(self->queue, "zoom", err);
}

bool syrisc_zoom_carry(struct syrisc_zoom *self, const struct syrisc_grid *wave, struct syrisc_batch batch,
                       struct syrisc_error *err)
{
    const struct syrisc_axis *x = &self->beamline->axes[0], *y = &self->beamline->axes[1];
    struct operand image = {wave->image, y->extent, x->extent, wave->shape.lines[0].length};
    struct operand along_x = {self->matrices[0], x->keep_count, x->extent, x->extent};
    struct operand along_y = {self->matrices[1], y->keep_count, y->extent, y->extent};
    struct operand halfway = {self->halfway, y->extent, x->keep_count, x->keep_count};
    struct operand window = {self->window->image, y->keep_count, x->keep_count, x->keep_count};
    return fill_matrices(self, batch, err) &&
           multiply(self, image, along_x, CLBlastTransposeYes, halfway, batch.count, err) &&
           multiply(self, along_y, halfway, CLBlastTransposeNo, window, batch.count, err);
}
