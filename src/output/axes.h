/* What a dataset's axes and values stand for, as reports give it. */
#pragma once
#include "base/json.h"
#include "output/store.h"

json_t *syrisc_dataset_axes_json(const struct syrisc_dataset *dataset);
