/* Chooses the kernel family and the lengths of its transforms. */
#include "propagation/fused/family.h"
#include "propagation/transfer.h"

#include <stdlib.h>
#include <string.h>

/* Beyond this length, patches also take three quarters of a power of two. */
enum { LONG_PATCH = 1024 };

const struct syrisc_fused_family *syrisc_fused_family_for(const struct syrisc_device_info *info)
{
    const char *wish = getenv("SYRISC_KERNELS");
    if (wish && !strcmp(wish, "gpu"))
        return &syrisc_fused_gpu;
    if (wish && !strcmp(wish, "cpu"))
        return &syrisc_fused_cpu;
    return info->is_cpu ? &syrisc_fused_cpu : &syrisc_fused_gpu;
}

static bool is_smooth(long length)
{
    /* 2^15 3^9 5^6, which every length that is short enough for a family divides if it has no other factor.
     */
    return length > 0 && 10077696000000L % length == 0;
}

bool syrisc_fused_shape_of(const struct syrisc_fused_family *family, long length,
                           const struct syrisc_device_info *info, struct syrisc_fused_shape *shape)
{
    return length <= family->longest && is_smooth(length) && family->shape((int)length, info, shape);
}

bool syrisc_fused_choose(const struct syrisc_fused_family *family, const struct syrisc_beamline *beamline,
                         int axis, const struct syrisc_device_info *info, struct syrisc_fused_shape *shape)
{
    if (beamline->periodic && syrisc_fused_shape_of(family, beamline->axes[axis].extent, info, shape))
        return true;
    /* Compiling for every length that patches have would take longer than their work. */
    long few = 128;
    while (few < beamline->axes[axis].extent && few <= family->longest)
        few *= 2;
    if (few > LONG_PATCH && few / 4 * 3 >= beamline->axes[axis].extent)
        few = few / 4 * 3;
    if (beamline->is_patch && !beamline->periodic && family->compiles_for_size &&
        syrisc_fused_shape_of(family, few, info, shape))
        return true;
    double least_time = INFINITY;
    for (long length = syrisc_least_length(beamline, axis); length <= family->longest && length < least_time;
         length++) {
        struct syrisc_fused_shape candidate;
        if (syrisc_fused_shape_of(family, length, info, &candidate) && length * candidate.cost < least_time) {
            least_time = length * candidate.cost;
            *shape = candidate;
        }
    }
    return isfinite(least_time);
}
