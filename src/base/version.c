#include "syrisc.h"

const char *syrisc_version(void)
{
    return SYRISC_VERSION;
}
