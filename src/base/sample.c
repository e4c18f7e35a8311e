#include "syrisc.h"

size_t syrisc_sample_size(enum syrisc_sample sample)
{
    static const size_t sizes[] = {
        [SYRISC_FLOAT32] = 4, [SYRISC_FLOAT64] = 8,   [SYRISC_UINT8] = 1,      [SYRISC_UINT16] = 2,
        [SYRISC_UINT32] = 4,  [SYRISC_COMPLEX64] = 8, [SYRISC_COMPLEX128] = 16};
    return (size_t)sample < sizeof sizes / sizeof *sizes ? sizes[sample] : 0;
}
