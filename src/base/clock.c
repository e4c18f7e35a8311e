#include "base/clock.h"
#include "base/string.h"

#include <math.h>
#include <stdlib.h>

double syrisc_checkpoint_seconds(void)
{
    const char *setting = getenv("SYRISC_CHECKPOINT_SECONDS");
    double seconds = setting ? syrisc_strtod(setting, NULL) : 0;
    return seconds > 0 ? fmin(fmax(seconds, 1e-3), 1e6) : 2;
}
