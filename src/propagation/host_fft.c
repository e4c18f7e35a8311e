#include "propagation/host_fft.h"

#include "base/memory.h"

#include <fftw3.h>
#include <pthread.h>

/* Planning costs more than a short transform, so the plans of short ones last as long as the process. */
enum { LONGEST_KEPT = 1 << 16, MOST_KEPT = 256 };

static struct {
    pthread_mutex_t lock;
    struct {
        long count;
        fftw_plan plan;
    } items[MOST_KEPT];
    size_t count;
} kept = {.lock = PTHREAD_MUTEX_INITIALIZER};

static fftw_plan make_plan(double complex *values, long count, struct syrisc_error *err)
{
    /* FFTW aborts without memory, so the room for its tables is tried here first. */
    void *room = syrisc_calloc(count, 4 * sizeof *values, err);
    if (!room)
        return NULL;
    free(room);
    /* FFTW's own lock also guards against a host program that plans. */
    fftw_make_planner_thread_safe();
    /* Neither a timing, the address nor the processor's vector units may choose the plan, and so the bits. */
    fftw_plan plan = fftw_plan_guru64_dft(1, &(fftw_iodim64){count, 1, 1}, 0, NULL, values, values,
                                          FFTW_FORWARD, FFTW_ESTIMATE | FFTW_UNALIGNED | FFTW_NO_SIMD);
    if (!plan)
        syrisc_fail(err, "FFTW cannot plan a transform of %ld points", count);
    return plan;
}

bool syrisc_host_fft(double complex *values, long count, struct syrisc_error *err)
{
    pthread_mutex_lock(&kept.lock);
    size_t i = 0;
    while (i < kept.count && kept.items[i].count != count)
        i++;
    fftw_plan plan = i < kept.count ? kept.items[i].plan : make_plan(values, count, err);
    if (plan && i == kept.count && i < MOST_KEPT && count <= LONGEST_KEPT) {
        kept.items[i].count = count;
        kept.items[kept.count++].plan = plan;
    }
    bool is_kept = i < kept.count;
    pthread_mutex_unlock(&kept.lock);
    if (plan)
        fftw_execute_dft(plan, values, values);
    if (plan && !is_kept)
        fftw_destroy_plan(plan);
    return plan != NULL;
}
