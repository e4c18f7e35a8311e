#include "propagation/host_fft.h"

#include "base/memory.h"

#include <fftw3.h>

bool syrisc_host_fft(double complex *values, long count, struct syrisc_error *err)
{
    /* FFTW aborts without memory, so the room for its tables is tried here first. */
    void *room = syrisc_calloc(count, 4 * sizeof *values, err);
    if (!room)
        return false;
    free(room);
    /* FFTW's own lock also guards against a host program that plans. */
    fftw_make_planner_thread_safe();
    /* Neither a timing, the address nor the processor's vector units may choose the plan, and so the bits. */
    fftw_plan plan = fftw_plan_guru64_dft(1, &(fftw_iodim64){count, 1, 1}, 0, NULL, values, values,
                                          FFTW_FORWARD, FFTW_ESTIMATE | FFTW_UNALIGNED | FFTW_NO_SIMD);
    if (!plan)
        return syrisc_fail(err, "FFTW cannot plan a transform of %ld points", count);
    fftw_execute(plan);
    fftw_destroy_plan(plan);
    return true;
}
