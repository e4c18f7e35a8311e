/* What two bodies share of each ray where the tracer knows neither, as with a map in a volume. */
#pragma once
#include "bodies/type.h"

/* Makes the host's cast within each run of the guest's rays. Both cover the same samples. */
bool syrisc_cast_within_runs(const struct syrisc_cast *host, const struct syrisc_cast *guest,
                             struct syrisc_error *err);
/* The bytes that this takes for each sample of the view: in all, and in its largest buffer. */
enum { SYRISC_RUN_BYTES = 72, SYRISC_SEARCH_BYTES = 32 };
